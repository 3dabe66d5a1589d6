"""The count model of steps between numbered states, which is also called certainty equivalence."""

from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array


class CountModel(NamedTuple):
    legal: Array  # (states, actions)
    pairs: Array  # for each step: its state times the number of actions, plus its action
    following: Array  # its next state
    rewards: Array
    discounts: Array  # of what follows it; 0 at a true end
    weights: Array  # how many steps it stands for

    @property
    def counts(self) -> Array:
        return self._sums(self.weights)

    def action_values(
        self,
        untried: float,
        sweeps: int,
        bonus: float = 0.0,
        start: Array | None = None,
        choices: Array | None = None,
    ) -> Array:
        """Return (states, actions) values by value iteration, or those of a policy's `choices`.

        An action that was never tried has the value `untried`, and any other gains `bonus` over
        the root of its count.
        """
        counts = self.counts
        shares = self.weights / counts.ravel()[self.pairs]
        fixed = self._sums(shares * self.rewards) + bonus / counts.clip(1) ** 0.5
        values = fixed = np.where(counts > 0, fixed, untried)
        values, shares = values if start is None else start, shares * self.discounts
        for _ in range(sweeps):
            if choices is None:
                best = values.max(axis=1, where=self.legal, initial=min(untried, values.min()))
            else:
                best = values[np.arange(len(values)), choices]
            values = fixed + self._sums(shares * best[self.following])
        return values

    def _sums(self, values: Array) -> Array:
        return np.bincount(self.pairs, values, self.legal.size).reshape(self.legal.shape)
