"""Greedy steps of the pendulum."""

from peer_environments import run_peer
from plain_numpy import pixel_steps
from timing import fastest

import basisforge


def step_seconds(domain, learner):
    simulator = basisforge.make_simulator(domain)
    policy = learner.fit(basisforge.collect(simulator), simulator)
    steps = basisforge.simulate(policy, simulator, 20).steps.sum()
    return fastest(lambda: basisforge.simulate(policy, simulator, 20)) / steps, policy


def measure():
    ours, _ = step_seconds("pendulum", basisforge.MHPI(proposals=100))
    yield "Rollouts from state", "rlpy3", run_peer("rlpy") / ours
    ours, policy = step_seconds("pendulum-pixels", basisforge.LinearEncoder(k=50, products=False))
    images = policy.weights @ policy.features.projection[0]
    yield "Rollouts from pixels", "NumPy", fastest(lambda: pixel_steps(images, 2000)) / 2000 / ours
