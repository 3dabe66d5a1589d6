"""The MHPI paper's collector: SARSA on the primitive features."""

from typing import NamedTuple

import numpy as np

from basisforge.features.rows import NONE
from basisforge.features.sparse import SparseActor
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel

EPSILON = 0.1
_PATIENCE = 100  # N0


def learning_rate(episode: int) -> float:
    """Return the paper's rate for an episode numbered from 1, with α0 = 1."""
    return (_PATIENCE + 1) / (_PATIENCE + episode**1.1)


@compiled_methods
class Sarsa(NamedTuple):
    actor: SparseActor
    gamma: float
    rate: float

    @kernel
    def learn(self, state: Array, action: int, reward: float, next_value: float) -> None:
        """Move a value toward its target, with the step shared among the active features."""
        slots, weights = self.actor.slots, self.actor.weights[action]
        self.actor.features.fill(state, slots)
        error, active = reward + self.gamma * next_value, np.int64(0)
        for feature in slots:
            if feature != NONE:
                error, active = error - weights[feature], active + 1
        for feature in slots:
            if feature != NONE:
                weights[feature] += self.rate * error / active
