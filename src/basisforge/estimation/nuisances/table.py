"""Values and weights from the counts, where observations repeat. Nothing is smoothed."""

import numpy as np

from basisforge.estimation.nuisances.chain import Chain
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.foundation.arrays import Array
from basisforge.foundation.grouping import distinct_rows

_UNSEEN = 0.02  # the chance that one more step is of a new kind, by Good and Turing's estimate
_TOLERANCE = 1e-9


class CountTable:
    def __init__(self, nuisances: Nuisances) -> None:
        self._nuisances, covariates = nuisances, nuisances.covariates
        self._rows = nuisances.spread(distinct_rows(covariates.numbers, covariates.labels)[1])
        self._actions = len(nuisances.data.schema.actions)
        self._cells = self._rows[nuisances.data.state] * self._actions + nuisances.data.actions

    @property
    def is_filled(self) -> bool:
        """Whether nearly every step's observation and action occur together again."""
        return bool(np.sum(np.unique_counts(self._cells)[1] == 1) < _UNSEEN * len(self._cells))

    def lacks(self, choices: Array, usable: Array) -> Array:
        """Flag the observations at which no usable step took the chosen action."""
        taken = self._cells[usable[self._nuisances.data.episode]]
        return ~np.isin(self._rows * self._actions + choices, taken)

    def solved(self, choices: Array | None, usable: Array) -> tuple[Array, Array]:
        """Return a policy's centred values and its weights, or with None the logging policy's."""
        nuisances, data = self._nuisances, self._nuisances.data
        steps = np.flatnonzero(usable[data.episode])
        own, every, ratios = self._rows[data.state[steps]], self._rows, np.ones(len(steps))
        if choices is not None:
            own, every = self._cells[steps], self._rows * self._actions + choices
            # Logged probabilities may differ within a cell, by what the columns lack.
            ratios = ratios if data.probabilities is None else 1 / data.probabilities[steps]
        numbered = np.unique_inverse(np.r_[own, every])[1].astype(np.int32)
        own, every = np.split(numbered, [len(own)])
        chain = Chain(nuisances, steps, ratios, (own[:, None], every[:, None]), _TOLERANCE)
        visits, weights = chain.visits(data.state[data.first_steps[usable]]), np.zeros(len(data))
        weights[steps] = visits[own] * ratios / np.bincount(own, ratios)[own]
        return chain.values(nuisances.centred_rewards[steps]), weights
