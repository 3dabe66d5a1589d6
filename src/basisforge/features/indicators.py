"""One feature for each distinct observation: a table of values."""

from typing import NamedTuple

import numpy as np

from basisforge.features.primitives import check_size
from basisforge.features.rows import SparseRows
from basisforge.features.sparse import SparseActor, sparse_rows
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.foundation.errors import InputError
from basisforge.foundation.grouping import distinct_rows
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema


@compiled_methods
class Indicators(NamedTuple):
    states: Array  # (k, width), sorted, with infinity for a missing value

    @classmethod
    def of(cls, transitions: Transitions) -> "Indicators":
        """Return a feature for each observation that enough episodes share."""
        if transitions.schema.image:
            raise InputError("indicators need columns, not images: set `observe: state`")
        seen = transitions.observations[transitions.state]
        seen = np.where(np.isnan(seen), np.inf, seen) + 0.0
        first, group = distinct_rows(seen)
        shared = transitions.episode_counts(group, len(first)) >= transitions.min_episodes
        states = seen[first[shared]]
        states = states[np.lexsort(states.T[::-1])]
        check_size(len(states))
        return cls(states)

    @property
    def k(self) -> int:
        return len(self.states) + 1  # the last stands for every other observation

    @property
    def learned(self) -> int:
        return len(self.states)

    def rows(self, observations: Observations) -> SparseRows:
        return sparse_rows(self, observations, 1)

    def actor(self, weights: Array) -> SparseActor:
        return SparseActor(self, weights, np.empty(1, np.int32))

    def names(self, schema: Schema) -> list[str]:
        return [*(f"state {number + 1}" for number in range(self.learned)), "any other state"]

    @kernel
    def fill(self, observation: Array, slots: Array) -> None:
        low, high, slots[0] = 0, len(self.states), len(self.states)
        while low < high:
            middle, order = (low + high) // 2, 0
            for column in range(len(observation)):
                value = (
                    observation[column] if observation[column] == observation[column] else np.inf
                )
                if order == 0 and value != self.states[middle, column]:
                    order = 1 if value > self.states[middle, column] else -1
            if order == 0:
                slots[0] = middle
                return
            low, high = (middle + 1, high) if order > 0 else (low, middle)
