"""Features and five iterations of LSPI on pendulum transitions, each tool with its own classes."""

import tempfile
from functools import partial

import numpy as np
from peer_environments import run_peer
from timing import fastest

import basisforge

BASES = {"RBFs": {"basis": "rbf", "grid": [[-np.pi / 4, 0, np.pi / 4], [-1, 0, 1]]}, "buckets": {}}


def measure():
    for steps in (1_000, 100_000):
        sample = basisforge.collect(
            basisforge.make_simulator("pendulum"), steps=steps, collector="random"
        )
        before, after = (sample.observations[rows] for rows in (sample.state, sample.next_state))
        rest = {name: getattr(sample, name) for name in ("actions", "rewards", "terminated")}
        for name, options in BASES.items():
            with tempfile.NamedTemporaryFile(suffix=".npz") as file:
                np.savez(file.name, before=before, after=after, **rest)
                peer = min(run_peer(peer, file.name, name) for peer in ("mushroom", "rlpy"))
            fit = partial(basisforge.FixedBasis(preset="paper", **options).fit, sample)
            # An early stop is not counted as speed.
            ours = fastest(fit, 20) * 5 / fit().diagnostics["iterations"]
            yield (
                f"LSPI, {steps:,} steps, {name}",
                "the faster of MushroomRL and rlpy3",
                peer / ours,
            )
