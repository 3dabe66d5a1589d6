"""Feature matrices, dense or sparse, with the three products that the solvers need."""

from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import blas_kernel, inlined, kernel

NONE = -1
_GATHERED_ROWS, _GATHERED_NUMBERS = 48, 1_000_000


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
        return self.matrix @ np.ascontiguousarray(weights.T)

    def project(self, values: Array) -> Array:
        """Return the (actions, k) sum of the rows, weighted by (rows, actions) values."""
        return values.T @ self.matrix

    def add_products(self, right: "DenseRows", pairs: Pairs, out: Array) -> None:
        k, blocks = self.matrix.shape[1], len(out) * (out.shape[2] + 1) ** 2
        rows = max(_GATHERED_ROWS, 2 * k)
        bins = min(blocks, max(1, _GATHERED_NUMBERS // (2 * rows * k)))
        if bins < blocks:
            # Blocks must share bins, so each block's rows are brought together first.
            keys = (pairs.away[pairs.steps], pairs.to[pairs.steps], pairs.action[pairs.steps])
            pairs = pairs._replace(
                steps=pairs.steps[np.lexsort([key.astype(np.int16) for key in keys])]
            )
        gathered, held = np.empty((bins, 2, rows, k)), np.zeros((bins, 3), np.int64)
        _add_dense(self.matrix, right.matrix, pairs, gathered, held, np.empty((k, k)), out)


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
        slots = np.empty((len(flags), _most_flags(flags.view(np.uint8))), np.int32)
        _list_flags(flags.view(np.uint8), np.empty(flags.shape[1] + 1, np.int32), slots)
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
                total += weights[action, np.uintp(slots[slot])]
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
    for step in pairs.steps:
        i = np.uintp(step)  # an unsigned index spares the check for a negative one
        action, to, away = np.uintp(pairs.action[i]), np.uintp(pairs.to[i]), pairs.away[i]
        source, target, scale = np.uintp(pairs.left[i]), np.uintp(pairs.right[i]), pairs.scale[i]
        for one in range(left.shape[1]):
            f = left[source, one]
            if f != NONE:
                for other in range(right.shape[1]):
                    g = right[target, other]
                    if g != NONE:
                        out[action, np.uintp(f), to, np.uintp(g)] += scale
                        if away != NONE:
                            out[action, np.uintp(f), np.uintp(away), np.uintp(g)] -= scale


@kernel
def _add_dense(
    left: Array,
    right: Array,
    pairs: Pairs,
    gathered: Array,
    held: Array,
    product: Array,
    out: Array,
) -> None:
    """Gather the rows that go to the same blocks in a bin, and multiply a full bin with BLAS.

    A row of `held` has its bin's count of rows, its blocks' number, and one of its steps.
    """
    width = out.shape[2] + 1
    for step in pairs.steps:
        i = np.uintp(step)
        blocks = (pairs.action[i] * width + pairs.to[i]) * width + pairs.away[i] + 1
        place = np.uintp(blocks if blocks < len(held) else blocks % len(held))
        if held[place, 0] == gathered.shape[2] or (held[place, 0] and held[place, 1] != blocks):
            _empty_bin(gathered[place], held[place], pairs, product, out)
        source, target, scale = np.uintp(pairs.left[i]), np.uintp(pairs.right[i]), pairs.scale[i]
        row = np.uintp(held[place, 0])
        for f in range(left.shape[1]):
            gathered[place, 0, row, f] = scale * left[source, f]
            gathered[place, 1, row, f] = right[target, f]
        held[place, 0], held[place, 1], held[place, 2] = held[place, 0] + 1, blocks, step
    for last in range(len(held)):
        if held[last, 0]:
            _empty_bin(gathered[last], held[last], pairs, product, out)


@blas_kernel
def _empty_bin(rows: Array, held: Array, pairs: Pairs, product: Array, out: Array) -> None:
    np.dot(rows[0, : held[0]].T, rows[1, : held[0]], product)
    action, to, away, held[0] = pairs.action[held[2]], pairs.to[held[2]], pairs.away[held[2]], 0
    for f in range(len(product)):
        for g in range(len(product)):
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
def _list_flags(flags: Array, found: Array, slots: Array) -> None:
    for row in range(len(flags)):
        count = np.uintp(0)
        for column in range(flags.shape[1]):
            # Every column is written and only a set one is kept, which needs no branch.
            found[count] = column
            count += np.uintp(flags[row, column])
        for slot in range(slots.shape[1]):
            slots[row, slot] = found[slot] if slot < count else NONE
