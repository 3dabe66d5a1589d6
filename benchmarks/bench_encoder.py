"""Fitting the paper's encoder on 1,000 pendulum episodes, and the memory of the largest runs."""

import timeit

from plain_numpy import algorithm_2
from timing import fastest, in_fresh_process

import basisforge
from basisforge.learners.encoder.encodings import Choice, Encodings

RUN = """
domain = basisforge.make_simulator({})
basisforge.LinearEncoder({}).fit(basisforge.collect(domain, episodes={}), domain)
"""


def measure():
    sample = basisforge.collect(basisforge.make_simulator("pendulum-pixels"), episodes=1000)
    settings = basisforge.LinearEncoder(k=50, method="alternate")
    ours = fastest(lambda: Encodings(settings, sample, None).design(Choice(50)), 3)
    plain = timeit.timeit(lambda: algorithm_2(sample, 50), number=1)
    yield "Fitting the encoder, 1,000 episodes", "Algorithm 2 on dense matrices", plain / ours
    peak = in_fresh_process("", RUN.format("'pendulum-pixels'", "preset='paper'", 1000))[1]
    yield "Peak memory of that whole run", "as a share of 500 MB", peak / 500
    peak = in_fresh_process("", RUN.format("'blackjack-digits', images_per_digit=10", "", 100_000))[
        1
    ]
    yield "Peak memory, 100,000 blackjack episodes", "as a share of 2 GB", peak / 2000
