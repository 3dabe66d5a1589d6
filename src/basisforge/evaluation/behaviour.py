"""A model of the policy that wrote a log."""

import numpy as np

from basisforge.features.bases import table_inputs
from basisforge.features.primitives import is_wide, primitive_features
from basisforge.features.rows import Rows, action_values, weighted_sums
from basisforge.foundation.arrays import Array
from basisforge.policy.linear import Policy
from basisforge.policy.support import Support
from basisforge.solvers.designs import bucket_design, bump_design, table_design
from basisforge.solvers.recipes import Design
from basisforge.solvers.regression import regression
from basisforge.solvers.samples import Batch, Problem, Steps
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_MOST_STEPS, _LEAST_PROBABILITY = 100_000, 0.01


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
        bump_design(training, table_inputs(data), 0.4, 0.1, rng),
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
    policy: Policy, habits: Support, judged: Transitions, whole: Transitions
) -> float:
    """Return the discounted share of episodes in which the policy does what the log hardly did."""

    def doubted(log: Transitions) -> tuple[Array, Array]:
        choices = policy.choose(log.observations, log.legal)[log.state]
        lenient = habits._replace(ratio=habits.ratio / 4).allowed(log.observations, log.allowed())
        steps = np.flatnonzero(~lenient[log.state, choices])
        return steps, choices[steps] == log.actions[steps]

    # A regression's ripples can dip to zero. If the log did take those actions, it was one.
    tried = doubted(whole)[1]
    confirmed = max(0.0, 1 - tried.sum() / max(len(tried), 1) / (habits.ratio / 2))
    steps = doubted(judged)[0]
    first = steps[np.unique(judged.episode[steps], return_index=True)[1]]
    times = first - judged.first_steps[judged.episode[first]]
    return float(confirmed * np.sum(policy.gamma**times) / judged.episodes)
