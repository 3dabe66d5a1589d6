"""Two feature maps as one. A policy file of format version 2 may hold such a sum of policies."""

from typing import Any, NamedTuple

import numpy as np

from basisforge.features.rows import DenseRows
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema


class SideBySide(NamedTuple):
    first: Any
    second: Any

    @property
    def k(self) -> int:
        return self.first.k + self.second.k

    @property
    def learned(self) -> int:
        return self.first.learned + self.second.learned

    def rows(self, observations: Observations) -> DenseRows:
        return DenseRows(np.hstack([part.rows(observations).dense() for part in self]))

    def split(self, weights: Array) -> list[tuple[Any, Array]]:
        """Return each part with its own weights."""
        parts = np.hsplit(weights, [self.first.k])
        return list(zip(self, map(np.ascontiguousarray, parts), strict=True))

    def actor(self, weights: Array) -> "Added":
        first, second = (part.actor(own) for part, own in self.split(weights))
        return Added(first, second, np.empty(len(weights)))

    def names(self, schema: Schema) -> list[str]:
        return [name for part in self for name in part.names(schema)]


@compiled_methods
class Added(NamedTuple):
    first: Any
    second: Any
    between: Array

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        self.first.values(observation, out)
        self.second.values(observation, self.between)
        for action in range(len(out)):
            out[action] += self.between[action]
