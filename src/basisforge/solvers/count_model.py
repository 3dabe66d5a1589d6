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
    ) -> Array:
        """Return (states, actions) values by value iteration.

        An action that was never tried has the value `untried`, and any other gains `bonus` over
        the root of its count.
        """
        counts = self.counts
        shares = self.weights / counts.ravel()[self.pairs]
        fixed = self._sums(shares * self.rewards) + bonus / counts.clip(1) ** 0.5
        values = fixed = np.where(counts > 0, fixed, untried)
        values, shares = values if start is None else start, shares * self.discounts
        for _ in range(sweeps):
            best = values.max(axis=1, where=self.legal, initial=min(untried, values.min()))
            values = fixed + self._sums(shares * best[self.following])
        return values

    def values(self, choices: Array, untried: float, sweeps: int) -> Array:
        """Return each state's value for a policy with these choices, over so many steps."""
        states, actions = np.divmod(self.pairs, self.legal.shape[1])
        own = actions == choices[states]
        states, following, count = states[own], self.following[own], len(choices)
        tries = np.bincount(states, self.weights[own], count)
        shares = self.weights[own] / tries[states]
        fixed = np.where(tries > 0, np.bincount(states, shares * self.rewards[own], count), untried)
        values, shares = fixed, shares * self.discounts[own]
        for _ in range(sweeps):
            values = fixed + np.bincount(states, shares * values[following], count)
        return values

    def _sums(self, values: Array) -> Array:
        return np.bincount(self.pairs, values, self.legal.size).reshape(self.legal.shape)
