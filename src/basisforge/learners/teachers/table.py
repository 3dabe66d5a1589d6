"""The count model of a sample whose observations repeat. It is a teacher, and a scorer."""

import numpy as np

from basisforge.features.indicators import Indicators
from basisforge.foundation.arrays import Array
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.solvers.count_model import CountModel
from basisforge.solvers.training import Training


class Table:
    """An action that was never tried has the worst value that the rewards allow."""

    def __init__(self, training: Training) -> None:
        self._training, sample = training, training.transitions
        self._features = features = Indicators.of(sample)
        cells = features.rows(sample.observations).slots[:, 0].astype(np.int64)
        self._starts, steps = cells[sample.state[sample.first_steps]], training.steps.merged(cells)
        legal = np.ones((features.k, len(sample.schema.actions)), bool)
        legal[cells[sample.state]] = training.allowed[sample.state]
        pairs = steps.state * legal.shape[1] + steps.actions
        discounts = training.gamma * steps.continues
        self._model = CountModel(
            legal, pairs, steps.next_state, steps.rewards, discounts, steps.counts
        )
        self._seen = np.where(np.isinf(features.states), np.nan, features.states)

    @property
    def optimum(self) -> LinearPolicy:
        values = self._model.action_values(self._training.bounds[0], 3 * self._training.reach)
        policy = self._training.policy(self._features, np.ascontiguousarray(values.T))
        return policy.with_record(method="table")

    def __call__(self, policy: Policy) -> Array:
        choices = np.append(policy.choose(self._seen, self._model.legal[:-1]), 0)
        worst, sweeps = self._training.bounds[0], self._training.reach
        values = self._model.action_values(worst, sweeps, choices=choices)
        return np.full(2, values[self._starts, choices[self._starts]].mean())
