"""Feature matrices, dense or sparse, with the three products that the solvers need."""

from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import blas_kernel, inlined, kernel

NONE = -1
_GATHERED_ROWS = 256


class Pairs(NamedTuple):
    """Outer products to move between the blocks of an (actions, k, actions, k) matrix.

    For each i in `steps`, `scale[i]` times the product of rows `left[i]` and `right[i]` is added
    to block (action[i], to[i]), and taken from block (action[i], away[i]) unless that is NONE.
    """

    steps: Array
    left: Array
    right: Array
    scale: Array
    action: Array
    to: Array
    away: Array


class DenseRows(NamedTuple):
    matrix: Array  # (rows, k)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def dense(self) -> Array:
        return self.matrix

    def times(self, weights: Array) -> Array:
        """Return (rows, actions) values for (actions, k) weights."""
        return self.matrix @ weights.T

    def project(self, values: Array) -> Array:
        """Return the (actions, k) sum of the rows, weighted by (rows, actions) values."""
        return values.T @ self.matrix

    def add_products(self, right: "DenseRows", pairs: Pairs, out: Array) -> None:
        count, k = out.shape[2] + 1, self.matrix.shape[1]
        steps = pairs.steps
        block = (pairs.action[steps] * count + pairs.to[steps]) * count + pairs.away[steps] + 1
        # The narrowest type lets NumPy use its radix sort.
        order = block.astype(np.min_scalar_type(len(out) * count**2)).argsort(kind="stable")
        gathered, product = np.empty((2, _GATHERED_ROWS, k)), np.empty((k, k))
        ordered = pairs._replace(steps=steps[order])
        _add_dense(self.matrix, right.matrix, ordered, block[order], gathered, product, out)


class PerActionRows(NamedTuple):
    """Dense features that differ from one action to another."""

    matrices: Array  # (actions, rows, k)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrices.shape[1:]

    def dense(self) -> Array:
        return self.matrices

    def times(self, weights: Array) -> Array:
        return np.ascontiguousarray((self.matrices @ weights[:, :, None])[:, :, 0].T)

    def project(self, values: Array) -> Array:
        return (np.ascontiguousarray(values.T)[:, None] @ self.matrices)[:, 0]

    def add_products(self, right: "PerActionRows", pairs: Pairs, out: Array) -> None:
        (count, k), none = self.shape, np.full(len(pairs.away), NONE)
        flat, other = (DenseRows(rows.matrices.reshape(-1, k)) for rows in (self, right))
        left = pairs.action * count + pairs.left
        for sign, block in ((1, pairs.to), (-1, pairs.away)):
            # A Gram matrix has one block for each action, and that action's rows on both sides.
            rows = (block if out.shape[2] > 1 else pairs.action) * right.shape[0] + pairs.right
            steps = pairs.steps[block[pairs.steps] != NONE]
            moved = Pairs(steps, left, rows, sign * pairs.scale, pairs.action, block, none)
            flat.add_products(other, moved, out)


class SparseRows(NamedTuple):
    """Binary features, as the indices of those that are on. Unused slots hold NONE."""

    slots: Array  # (rows, slots) int32
    k: int

    @classmethod
    def of(cls, flags: Array) -> "SparseRows":
        slots = np.full((len(flags), _most_flags(flags)), NONE, np.int32)
        _list_flags(flags, slots)
        return cls(slots, flags.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.slots), self.k

    def dense(self) -> Array:
        matrix = np.zeros((len(self.slots), self.k + 1))
        np.put_along_axis(matrix, self.slots, 1.0, axis=1)
        return matrix[:, :-1]

    def times(self, weights: Array) -> Array:
        values = np.empty((len(self.slots), len(weights)))
        _sum_weights(self.slots, weights, values)
        return values

    def project(self, values: Array) -> Array:
        sums = np.zeros((values.shape[1], self.k))
        _scatter_values(self.slots, values, sums)
        return sums

    def add_products(self, right: "SparseRows", pairs: Pairs, out: Array) -> None:
        _add_sparse(self.slots, right.slots, pairs, out)


Rows = DenseRows | PerActionRows | SparseRows


@inlined
def sum_active_weights(slots: Array, weights: Array, values: Array) -> None:
    for action in range(len(weights)):
        total = 0.0
        for slot in range(len(slots)):
            if slots[slot] != NONE:
                total += weights[action, slots[slot]]
        values[action] = total


@kernel
def _sum_weights(slots: Array, weights: Array, values: Array) -> None:
    for row in range(len(slots)):
        sum_active_weights(slots[row], weights, values[row])


@kernel
def _scatter_values(slots: Array, values: Array, sums: Array) -> None:
    for row in range(len(slots)):
        for action in range(len(sums)):
            if values[row, action] != 0:
                for slot in range(slots.shape[1]):
                    if slots[row, slot] != NONE:
                        sums[action, slots[row, slot]] += values[row, action]


@kernel
def _add_sparse(left: Array, right: Array, pairs: Pairs, out: Array) -> None:
    for i in pairs.steps:
        action, to, away, scale = pairs.action[i], pairs.to[i], pairs.away[i], pairs.scale[i]
        for f in left[pairs.left[i]]:
            if f != NONE:
                for g in right[pairs.right[i]]:
                    if g != NONE:
                        out[action, f, to, g] += scale
                        if away != NONE:
                            out[action, f, away, g] -= scale


@blas_kernel
def _add_dense(
    left: Array,
    right: Array,
    pairs: Pairs,
    block: Array,
    gathered: Array,
    product: Array,
    out: Array,
) -> None:
    """Gather runs of rows that go to the same blocks, and multiply each run with BLAS."""
    k, held = left.shape[1], 0
    for place, i in enumerate(pairs.steps):
        source, target, scale = left[pairs.left[i]], right[pairs.right[i]], pairs.scale[i]
        for f in range(k):
            gathered[0, held, f] = scale * source[f]
            gathered[1, held, f] = target[f]
        held += 1
        if held == gathered.shape[1] or place + 1 == len(block) or block[place + 1] != block[place]:
            np.dot(gathered[0, :held].T, gathered[1, :held], product)
            action, to, away, held = pairs.action[i], pairs.to[i], pairs.away[i], 0
            for f in range(k):
                for g in range(k):
                    out[action, f, to, g] += product[f, g]
                    if away != NONE:
                        out[action, f, away, g] -= product[f, g]


@kernel
def _most_flags(flags: Array) -> int:
    most = 0
    for row in range(len(flags)):
        count = 0
        for column in range(flags.shape[1]):
            count += flags[row, column]
        most = max(most, count)
    return most


@kernel
def _list_flags(flags: Array, slots: Array) -> None:
    for row in range(len(flags)):
        count = 0
        for column in range(flags.shape[1]):
            if flags[row, column]:
                slots[row, count] = column
                count += 1
