"""Exact solutions of a finite decision process."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError

_SWEEPS = 100_000


class FiniteModel(NamedTuple):
    states: Array  # (S, width), none of them terminal
    start: Array  # (S,) probabilities
    legal: Array  # (S, A)
    rewards: Array  # (S, A) expected
    moves: sparse.csr_array  # (S * A, S); what a row lacks of 1 is the chance of ending

    def back_up(self, values: Array, gamma: float) -> Array:
        """Return (S, A) action values from (S,) next values, with -inf for illegal actions."""
        future = (self.moves @ values).reshape(self.legal.shape)
        return np.where(self.legal, self.rewards + gamma * future, -np.inf)


def optimal_values(model: FiniteModel, gamma: float) -> Array:
    """Return the optimal (S, A) action values, by value iteration."""
    values = np.zeros(len(model.states))
    for _ in range(_SWEEPS):
        action_values = model.back_up(values, gamma)
        before, values = values, action_values.max(axis=1)
        if np.abs(values - before).max() <= 1e-14 * np.abs(values).max():
            return action_values
    raise InputError("value iteration did not converge: use a discount below 1")


def policy_values(model: FiniteModel, shares: Array, gamma: float, horizon: int) -> Array:
    """Return each state's value over `horizon` steps of a policy's (S, A) action chances."""
    values = np.zeros(len(model.states))
    for _ in range(horizon):
        values = np.sum(shares * model.back_up(values, gamma).clip(-1e300), axis=1)
    return values
