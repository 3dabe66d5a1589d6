"""Choosing among features on validation data."""

from collections.abc import Sequence

import numpy as np

from basisforge.evaluation.judging import Judging
from basisforge.evaluation.scoring import choose
from basisforge.foundation.arrays import Array
from basisforge.learners.base import Learner
from basisforge.policy.linear import Policy
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training

# Sampled returns overrule the order of preference only when they are this sure.
_STANDARD_ERRORS = 3.0


def prediction_errors(policies: Sequence[Policy], held_out: Training) -> Array:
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
    judging: Judging | None,
    every_iterate: bool,
) -> Policy:
    """Return the first design's final policy, unless another policy scores clearly better."""
    if judging is None:
        return learner.solve(training, designs[0])
    runs = ([*learner.iterates(judging.training, design)][::-1] for design in designs)
    shown = slice(None if every_iterate else 1)
    if every_iterate and judging.estimator != "rollouts":
        shown = slice(0, 9, 4)  # estimates from a log cost far more than rollouts
    found = [(design, one) for design, run in zip(designs, runs, strict=True) for one in run[shown]]
    policies = [policy for _, policy in found]
    design, policy = found[choose(policies, judging.scorers, _STANDARD_ERRORS)]
    if judging.training is training:
        return policy
    stopping_there = learner.model_copy(update={"iterations": policy.diagnostics["iterations"]})
    return stopping_there.solve(training, design)
