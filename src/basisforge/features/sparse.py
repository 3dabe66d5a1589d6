"""What the binary feature maps share. Each has a kernel `fill(observation, slots)`."""

from typing import Any, NamedTuple

import numpy as np

from basisforge.features.rows import SparseRows, active_weight
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.frames import Observations


@compiled_methods
class SparseActor(NamedTuple):
    features: Any
    weights: Array
    slots: Array

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        self.features.fill(observation, self.slots)
        for action in range(len(out)):
            out[action] = active_weight(self.slots, self.weights[action])


def sparse_rows(features: Any, observations: Observations, width: int) -> SparseRows:
    slots = np.empty((len(observations), width), np.int32)
    _fill_rows(features, np.ascontiguousarray(observations[:], np.float64), slots)
    return SparseRows(slots, features.k)


@kernel
def _fill_rows(features: Any, observations: Array, slots: Array) -> None:
    for row in range(len(slots)):
        features.fill(observations[row], slots[row])
