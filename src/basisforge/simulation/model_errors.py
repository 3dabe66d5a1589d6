"""The encoder paper's theory as a diagnostic: where a linear policy's Bellman error comes from."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.foundation.grouping import distinct_rows
from basisforge.policy.linear import LinearPolicy
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack
from basisforge.transitions.recoding import with_columns

# Features are written out in full here, so a large sample is thinned to this many numbers.
_MOST_ENTRIES, _MOST_WEIGHTS = 20_000_000, 5_000


class Expected(NamedTuple):
    """A row for each distinct observation and action, with outcomes averaged over its steps."""

    features: Array  # Φ
    next_features: Array  # P^π Φ
    rewards: Array  # R
    counts: Array

    def size(self, errors: Array) -> Array:
        """Return the root mean square over steps."""
        return np.sqrt(self.counts @ errors**2 / self.counts.sum())


class LinearModel(NamedTuple):
    rewards: Array  # r_Φ
    dynamics: Array  # P_Φ^π

    @classmethod
    def fitted(cls, sample: Expected) -> "LinearModel":
        """Return the least-squares model of equations 3a and 3b."""
        root = np.sqrt(sample.counts)[:, None]
        outcomes = np.c_[sample.rewards, sample.next_features]
        solution = linalg.lstsq(
            root * sample.features, root * outcomes, 1e-10, lapack_driver="gelsy"
        )[0]
        return cls(solution[:, 0], solution[:, 1:])

    def weights(self, gamma: float) -> Array:
        """Return the model's own solution, equation 4b."""
        return np.linalg.solve(np.eye(len(self.rewards)) - gamma * self.dynamics, self.rewards)

    def reward_error(self, sample: Expected) -> Array:
        """Return Δ_R, equation 5a."""
        return sample.rewards - sample.features @ self.rewards

    def feature_error(self, sample: Expected) -> Array:
        """Return Δ_Φ^π, equation 5b."""
        return sample.next_features - sample.features @ self.dynamics


def bellman_error(sample: Expected, weights: Array, gamma: float) -> Array:
    return sample.rewards + (gamma * sample.next_features - sample.features) @ weights


class ModelErrors(NamedTuple):
    """Root mean squares on held-out steps. They include the noise of steps that never repeat."""

    reward: float
    per_feature: Array  # (actions, k)
    feature: float  # of γ Δ_Φ w: what the per-feature errors add to the Bellman error
    bellman: float


def model_errors(
    policy: LinearPolicy, fitted_on: Transitions, held_out: Transitions
) -> ModelErrors:
    """Say where a linear policy's Bellman error comes from, as the encoder's paper does.

    Args:
        policy: a learned policy.
        fitted_on: the sample on which to fit a linear model of its features.
        held_out: the sample on which to test that model.

    Returns:
        The root mean squares `reward`, `per_feature`, `feature` and `bellman`.

    Example:
        >>> maze = basisforge.make_simulator("maze")
        >>> one, other = (basisforge.collect(maze, seed=seed) for seed in (1, 2))
        >>> basisforge.model_errors(basisforge.FixedBasis().fit(one), one, other).bellman > 0
        True
    """
    if policy.weights.size > _MOST_WEIGHTS:
        raise InputError(f"model errors are limited to policies with {_MOST_WEIGHTS:,} weights")
    model = LinearModel.fitted(expected(policy, fitted_on.followed()))
    sample = expected(policy, held_out.followed())
    features, weights = model.feature_error(sample), policy.weights.ravel()
    return ModelErrors(
        float(sample.size(model.reward_error(sample))),
        sample.size(features).reshape(policy.weights.shape),
        float(sample.size(policy.gamma * features @ weights)),
        float(sample.size(bellman_error(sample, weights, policy.gamma))),
    )


def expected(policy: LinearPolicy, transitions: Transitions) -> Expected:
    data = transitions if policy.schema.image else transitions.with_true_state()
    data = with_columns(data, policy.schema.columns)
    data = data.select(
        np.arange(len(data)) % (len(data) * policy.weights.size // _MOST_ENTRIES + 1) == 0
    )
    seen, (actions, k) = data.observations, policy.weights.shape
    rows = np.broadcast_to(policy.features.rows(seen).dense(), (actions, len(seen), k))

    def placed(states: Array, chosen: Array) -> Array:
        blocks = np.zeros((len(states), actions, k))
        blocks[np.arange(len(states)), chosen] = rows[chosen, states]
        return blocks.reshape(len(states), -1)

    first, group = distinct_rows(
        (seen.index if isinstance(seen, FrameStack) else seen)[data.state], data.actions
    )
    counts = np.bincount(group)
    average = sparse.csr_array((1 / counts[group], (group, np.arange(len(data)))))
    after = placed(data.next_state, policy.choose(seen, data.legal)[data.next_state])
    after[data.terminated] = 0
    return Expected(
        placed(data.state[first], data.actions[first]),
        average @ after,
        average @ data.rewards,
        counts,
    )
