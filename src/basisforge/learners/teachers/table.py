"""The count model of a sample whose observations repeat. It is a teacher, and a scorer."""

import numpy as np

from basisforge.features.indicators import Indicators
from basisforge.features.rows import weighted_sums
from basisforge.foundation.arrays import Array
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.solvers.count_model import CountModel
from basisforge.solvers.training import Training


class Table:
    """A state is an observation with its mask. An untried action has the worst possible value."""

    def __init__(self, training: Training) -> None:
        self._training, (first, cells, steps) = training, training.distinct
        sample, legal = training.transitions, training.allowed[first]
        self._seen, self._starts = (
            sample.observations[first],
            cells[sample.state[sample.first_steps]],
        )
        pairs = steps.state * legal.shape[1] + steps.actions
        discounts = training.gamma * steps.continues
        self._model = CountModel(
            legal, pairs, steps.next_state, steps.rewards, discounts, steps.counts
        )

    @property
    def optimum(self) -> LinearPolicy:
        """A policy sees no mask, so it averages the values of one observation under each."""
        training, counts = self._training, self._model.counts
        values = self._model.action_values(training.bounds[0], 3 * training.reach)
        features = Indicators.of(training.transitions)
        rows = features.rows(self._seen)
        sums, tries = weighted_sums(rows, values * counts), weighted_sums(rows, counts)
        weights = np.where(tries > 0, sums / tries.clip(1), training.bounds[0])
        return training.policy(features, weights).with_record(method="table")

    def __call__(self, policy: Policy) -> Array:
        choices = policy.choose(self._seen, self._model.legal)
        worst, sweeps = self._training.bounds[0], self._training.reach
        return np.full(2, self._model.values(choices, worst, sweeps)[self._starts].mean())
