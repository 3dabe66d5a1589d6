"""For a log of boards and the like: averaging the teacher with networks, if held-out steps agree.

Where several labels change from step to step, what matters is how they combine. A regression on
their pairs is noisy in one way, and a network in another, so the mean of the two is steadier.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from basisforge.estimation.model_fitting import moving_columns
from basisforge.estimation.nuisances.folds import FOLDS
from basisforge.features.side_by_side import SideBySide
from basisforge.foundation.clock import in_time, seconds_left
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.selection import simplest
from basisforge.learners.teachers.advantages import HeldOut, Improvement, r_losses
from basisforge.policy.greedy import best_actions
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.neural_fitted_q import NeuralFittedQ, Targets
from basisforge.transitions.data import Transitions

_LABELS, _LEAST_STEPS, _MOST_INPUTS = 4, 2_000, 300
_CHECKS, _CACHES_A_CHECK = 6, 3


def with_networks(teaching: Improvement, rng: np.random.Generator) -> Improvement:
    """Each fold's network learns from the others, for as long as its held-out loss is least."""
    base, (steps, _, advantages), problem, estimator, _ = teaching
    if (
        advantages is None
        or seconds_left() < 0
        or not _combines_labels(data := estimator.nuisances.data)
    ):
        return teaching
    folds, allowed = estimator.nuisances.folds[data.state], problem.allowed[data.state[steps]]
    parts = [data.select(folds != fold).followed() for fold in range(FOLDS)]
    networks = [NeuralFittedQ(part, base.gamma, Targets(), rng) for part in parts]
    seen, tried = data.observations[data.state[steps]], []
    for check in in_time(range(_CHECKS)):
        values = np.zeros(allowed.shape)
        for network, part in [*zip(networks, parts, strict=True)] * _CACHES_A_CHECK:
            network.improve(part, check / _CHECKS)
        for fold, policy in enumerate(policies := [network.policy() for network in networks]):
            values[folds[steps] == fold] = policy.values(seen[folds[steps] == fold])
        own = values[np.arange(len(steps)), data.actions[steps]] - values.mean(
            axis=1, where=allowed
        )
        tried.append((r_losses(problem, steps, (advantages + own) / 2), values, policies))
    losses, values, policies = min(tried, key=lambda each: each[0].mean())
    if not simplest([-r_losses(problem, steps, advantages), -losses]):
        return teaching
    choices = best_actions(values + base.values(seen), allowed, 0.0)
    return Improvement(_averaged(base, policies), HeldOut(steps, choices), problem, estimator)


def _combines_labels(data: Transitions) -> bool:
    columns = data.schema.columns
    if len(data) < _LEAST_STEPS or data.unit_count < FOLDS or data.terminated.all():
        return False
    labels = sum(columns[place].kind != "number" for place in moving_columns(data))
    return labels >= _LABELS and sum(len(c.labels) or 1 for c in columns) <= _MOST_INPUTS


def _averaged(base: LinearPolicy, networks: list[LinearPolicy]) -> LinearPolicy:
    features = reduce(SideBySide, [each.features for each in (base, *networks)])
    weights = np.hstack([base.weights, *(each.weights / len(networks) for each in networks)]) / 2
    policy = replace(base, features=features, weights=weights)
    tried = [each | {"chosen": False} for each in base.diagnostics.get("tried", ())]
    return policy.with_record(method=f"{base.method} and networks", diagnostics=Group(tried=tried))
