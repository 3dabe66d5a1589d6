"""Choosing among features on validation data."""

from collections.abc import Sequence

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, time_for
from basisforge.foundation.selection import CLEARLY
from basisforge.learners.base import Learner
from basisforge.learners.scorers.choice import choose
from basisforge.learners.scorers.comparison import Comparison
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training


def prediction_errors(policies: Sequence[LinearPolicy], held_out: Training) -> Array:
    """Return each policy's mean squared error on held-out steps, against targets common to all.

    A policy's own TD error would favour values that are flat over values that are right.
    """
    data = held_out.transitions
    values = [policy.values(data.observations) for policy in policies]
    targets = np.median([held_out.targets(each) for each in values], axis=0)
    return np.array([np.mean((each[data.state, data.actions] - targets) ** 2) for each in values])


def best_solution(
    learner: Learner,
    designs: Sequence[Design],
    training: Training,
    comparison: Comparison | None,
    every_iterate: bool,
) -> LinearPolicy:
    """Return the first design's final policy, unless another policy scores clearly better."""
    if comparison is None:
        return learner.solve(training, designs[0])
    with time_for("candidates"):
        runs = [[*learner.iterates(comparison.training, each)][::-1] for each in in_time(designs)]
    shown = slice(None if every_iterate else 1)
    if every_iterate and not comparison.simulated:
        shown = slice(0, 9, 4)  # estimates from a log cost far more than rollouts
    found = [
        (design, one) for design, run in zip(designs, runs, strict=False) for one in run[shown]
    ]
    policies = [policy for _, policy in found]
    with time_for("candidates"):
        design, policy = found[choose(policies, comparison.scorers, CLEARLY)]
    if comparison.training is training:
        return policy
    stopping_there = learner.model_copy(update={"iterations": policy.iterations})
    return stopping_there.solve(training, design)
