"""Feature matrices, dense or sparse.

Each has the kernels `value` and `add`, for one row and action of (actions, k) weights or sums.
Actions are so few that loops over these are faster than a matrix product.
"""

from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, inlined, kernel, summing, unsigned

NONE = -1


@summing
def dot(weights: Array, values: Array) -> float:
    total = weights.dtype.type(0)
    for i in range(len(weights)):
        total += weights[i] * weights.dtype.type(values[i])
    return total


@inlined
def add_scaled(scale: float, values: Array, sums: Array) -> None:
    for i in range(len(sums)):
        sums[i] += scale * values[i]


@inlined
def active_weight(slots: Array, weights: Array) -> float:
    total = 0.0
    for slot in range(len(slots)):
        if slots[slot] != NONE:
            total += weights[unsigned(slots[slot])]
    return total


@compiled_methods
class DenseRows(NamedTuple):
    matrix: Array  # (rows, k)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def dense(self) -> Array:
        return self.matrix

    @kernel
    def value(self, row: int, action: int, weights: Array) -> float:
        return dot(weights[action], self.matrix[row])

    @kernel
    def add(self, row: int, action: int, scale: float, sums: Array) -> None:
        add_scaled(scale, self.matrix[row], sums[action])


@compiled_methods
class PerActionRows(NamedTuple):
    """Dense features that differ from one action to another."""

    matrices: Array  # (actions, rows, k)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrices.shape[1:]

    def dense(self) -> Array:
        return self.matrices

    @kernel
    def value(self, row: int, action: int, weights: Array) -> float:
        return dot(weights[action], self.matrices[action, row])

    @kernel
    def add(self, row: int, action: int, scale: float, sums: Array) -> None:
        add_scaled(scale, self.matrices[action, row], sums[action])


@compiled_methods
class SparseRows(NamedTuple):
    """Binary features, as the indices of those that are on. Unused slots hold NONE."""

    slots: Array  # (rows, slots) int32
    k: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.slots), self.k

    def dense(self) -> Array:
        matrix = np.zeros((len(self.slots), self.k + 1))
        np.put_along_axis(matrix, self.slots, 1.0, axis=1)
        return matrix[:, :-1]

    @kernel
    def value(self, row: int, action: int, weights: Array) -> float:
        return active_weight(self.slots[row], weights[action])

    @kernel
    def add(self, row: int, action: int, scale: float, sums: Array) -> None:
        for slot in range(self.slots.shape[1]):
            if self.slots[row, slot] != NONE:
                sums[action, unsigned(self.slots[row, slot])] += scale


Rows = DenseRows | PerActionRows | SparseRows


def action_values(rows: Rows, weights: Array) -> Array:
    """Return (rows, actions) values for (actions, k) weights."""
    values = np.empty((rows.shape[0], len(weights)))
    _action_values(rows, np.ascontiguousarray(weights, np.float64), values)
    return values


def weighted_sums(rows: Rows, values: Array) -> Array:
    """Return the (actions, k) sums of the rows, weighted by (rows, actions) values."""
    sums = np.zeros((values.shape[1], rows.shape[1]))
    _weighted_sums(rows, np.ascontiguousarray(values, np.float64), sums)
    return sums


@kernel
def _action_values(rows: Rows, weights: Array, values: Array) -> None:
    for row in range(len(values)):
        for action in range(len(weights)):
            values[row, action] = rows.value(row, action, weights)


@kernel
def _weighted_sums(rows: Rows, values: Array, sums: Array) -> None:
    for row in range(len(values)):
        for action in range(len(sums)):
            if values[row, action] != 0:
                rows.add(row, action, values[row, action], sums)
