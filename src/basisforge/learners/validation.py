"""Choosing among features on validation data."""

from collections.abc import Iterable, Sequence

import numpy as np

from basisforge.evaluation.scoring import Scorers, choose
from basisforge.foundation.arrays import Array
from basisforge.learners.training import Training
from basisforge.policy.linear import Policy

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


def best_iterate(runs: Iterable[Iterable[Policy]], scorers: Scorers | None) -> Policy:
    """Return the last policy of the first solver run, unless another one scores clearly better."""
    policies = [policy for run in runs for policy in reversed(list(run))]
    return policies[choose(policies, scorers, _STANDARD_ERRORS) if scorers else 0]
