"""The order in which `auto` prefers its policies, where their scores are level."""

from typing import NamedTuple

import numpy as np

from basisforge.estimation.design_choice import held_out_errors
from basisforge.features.primitives import primitive_features
from basisforge.foundation.arrays import Array
from basisforge.learners.choice.comparison import Comparison
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.designs import bucket_design
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training

_SMALL_REGRET = 0.15


class Entry(NamedTuple):
    method: str
    policy: LinearPolicy
    design: Design | None = None  # None where no solver on fixed features made the policy


def in_order_of_preference(
    entries: list[Entry], comparison: Comparison, rng: np.random.Generator
) -> list[Entry]:
    """Return the readable policy first and the rest by size, where scores can settle it.

    A table is scored on the steps that it memorised, and held-out scores are often too noisy to
    overrule any order. So there, a larger basis must first predict held-out steps better,
    and to go ahead of the readable policy it must change the decisions too.
    """
    readable = entries[0]
    others = sorted(entries[1:], key=lambda e: e.policy.features.learned)
    if comparison.estimator in ("model", "rollouts") or not others:
        return [readable, *others]
    gains = _gains_over_primitives(entries, others, comparison.training, rng)
    clear = gains.mean(axis=1) > 2 * gains.std(axis=1) / gains.shape[1] ** 0.5
    ranked = [others[i] for i in np.argsort(-gains.mean(axis=1), kind="stable") if clear[i]]
    if comparison.estimator == "table":
        return [readable, *(others if ranked else [])]
    if (
        not ranked
        or _regret(readable.policy, ranked[0].policy, comparison.training) < _SMALL_REGRET
    ):
        return [readable, *others]
    behind = [entry for entry, ahead in zip(others, clear, strict=True) if not ahead]
    return [*ranked, readable, *behind]


def _gains_over_primitives(
    entries: list[Entry], others: list[Entry], training: Training, rng: np.random.Generator
) -> Array:
    """Return how much less squared error each of `others` makes on each held-out step."""
    seen = training.transitions.observations
    targets = np.median([training.targets(e.policy.values(seen)) for e in entries], axis=0)
    primitives = primitive_features(training.transitions)
    plain = [bucket_design(training, primitives, smoothing) for smoothing in (10, 300, 10_000)]
    designs = [*plain, *(entry.design for entry in others if entry.design)]
    errors = held_out_errors(training, designs, targets, rng)
    return errors[errors[: len(plain)].mean(axis=1).argmin()] - errors[len(plain) :]


def _regret(policy: LinearPolicy, reference: LinearPolicy, training: Training) -> float:
    """Return what a policy gives up by the reference's values, as a share of what the log does."""
    data = training.transitions
    values = reference.values(data.observations)[data.state]
    rows = np.arange(len(data))
    best, own = (
        values[rows, p.choose(data.observations, data.legal)[data.state]]
        for p in (reference, policy)
    )
    return float((best - own).mean() / max((best - values[rows, data.actions]).mean(), 1e-300))
