"""A model of the policy that wrote a log."""

from typing import NamedTuple

import numpy as np

from basisforge.features.bases import table_inputs
from basisforge.features.primitives import is_wide, primitive_features
from basisforge.features.rows import Rows, action_values, weighted_sums
from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy
from basisforge.policy.support import Support
from basisforge.solvers.designs import bucket_design, radial_design, table_design
from basisforge.solvers.problem import Batch, Problem, Steps
from basisforge.solvers.recipes import Design
from basisforge.solvers.regression import regression
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_MOST_STEPS, _LEAST_PROBABILITY, _LOOSE = 100_000, 0.01, 0.15


def default_ratio(transitions: Transitions) -> float:
    """Return how rare an action may be, beside the favourite: the more data, the rarer."""
    return float(
        np.clip(np.sqrt(20 * len(transitions.schema.actions) / len(transitions)), 0.02, 0.3)
    )


def estimate_support(
    transitions: Transitions, rng: np.random.Generator, ratio: float | None = None
) -> Support:
    """Regress the action taken on whichever features predict it best on held-out steps."""
    data = transitions.thinned(_MOST_STEPS)
    legal = data.allowed()[data.state]
    # Relative to a uniform choice among the legal actions, so that masks explain nothing.
    taken = (np.eye(legal.shape[1])[data.actions] * legal.sum(axis=1, keepdims=True) - 1) * legal
    mean = taken.sum(axis=0) / legal.sum(axis=0).clip(1)
    best = Support(
        None,
        np.zeros((len(mean), 0)),
        1 + mean,
        default_ratio(transitions) if ratio is None else ratio,
    )
    if is_wide(data.schema) or len(data) < 20:
        return best
    training, errors = Training(data, 0), (taken - mean) * legal
    held_out = rng.random(len(data)) < 0.2
    # A model must beat constant habits by more than chance would.
    least = np.mean(errors[held_out] ** 2) * (1 - 2 / max(held_out.sum(), 1))
    designs = (
        bucket_design(training, primitive_features(data), 10),
        radial_design(training, table_inputs(data), 0.4, 0.1, rng),
        table_design(training, 3),
    )
    for design in filter(None, designs):
        rows = training.batch(design.features).rows
        group = training.distinct[1][data.state]
        guesses = action_values(rows, _fit(design, rows, group[~held_out], errors[~held_out]))[
            group
        ]
        if (error := np.mean(((errors - guesses) * legal)[held_out] ** 2)) < least:
            least = error
            best = best._replace(
                features=design.features, weights=_fit(design, rows, group, errors)
            )
    return best


def _fit(design: Design, rows: Rows, group: Array, targets: Array) -> Array:
    """Return the ridge weights for each column of the targets."""
    sums = np.column_stack([np.bincount(group, column, rows.shape[0]) for column in targets.T])
    counts = np.bincount(group, minlength=rows.shape[0]).astype(float)
    place = np.arange(len(counts))
    nothing = np.zeros(len(counts), np.int64)
    steps = Steps(place, place, nothing, nothing.astype(np.int16), counts, counts > 0, counts)
    batch = Batch(rows, rows, np.ones((len(counts), 1), bool), steps)
    assert design.penalty is not None
    regress = regression(Problem([batch], 1, 0, design.penalty, 0))
    return np.ascontiguousarray(regress(weighted_sums(rows, sums).T[None])[0].T)


def action_probabilities(transitions: Transitions, support: Support) -> Array:
    """Return the logged probability of each step's action, or else an estimate of it."""
    if transitions.probabilities is not None:
        return transitions.probabilities
    habits = (
        support.habits(transitions.observations).clip(_LEAST_PROBABILITY) * transitions.allowed()
    )
    return habits[transitions.state, transitions.actions] / habits[transitions.state].sum(axis=1)


def unsupported_share(
    policy: Policy, habits: Support, judged: Transitions, whole: Transitions, gamma: float
) -> float:
    """Return the discounted share of episodes in which the policy does what the log hardly did.

    The model of habits ripples around zero both ways. So it only nominates steps, strictly and
    loosely, and what the log really did at those steps decides.
    """
    everywhere, here = (_against_habits(policy, habits, log) for log in (whole, judged))
    shares = []
    for level in (habits.ratio / 4, _LOOSE):
        doubted = everywhere.rate < level
        tried = everywhere.as_policy[doubted].sum() / max(everywhere.as_usual[doubted].sum(), 1)
        steps = np.flatnonzero(here.rate < level)
        first = steps[np.unique(judged.episode[steps], return_index=True)[1]]
        times = first - judged.first_steps[judged.episode[first]]
        share = np.sum(gamma**times) / judged.episodes
        shares.append(share * max(0.0, 1 - tried / (habits.ratio / 2)))
    return float(max(shares))


class _Comparison(NamedTuple):
    """An entry for each logged step."""

    rate: Array  # the habit of the policy's action, over the favourite's
    as_policy: Array  # the log took the policy's action
    as_usual: Array  # the log took its favourite


def _against_habits(policy: Policy, habits: Support, log: Transitions) -> _Comparison:
    choices = policy.choose(log.observations, log.legal)[log.state]
    scores = np.where(log.allowed(), habits.habits(log.observations), -np.inf)[log.state]
    own, top = scores[np.arange(len(log)), choices], scores.max(axis=1)
    rate = np.divide(own, top, np.ones(len(log)), where=top > 0)
    return _Comparison(rate, choices == log.actions, scores.argmax(axis=1) == log.actions)
