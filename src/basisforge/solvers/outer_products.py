"""Sums of outer products of feature rows, which make up every least-squares system."""

from typing import Any, NamedTuple

import numpy as np

from basisforge.features.rows import NONE, DenseRows, PerActionRows, SparseRows, add_scaled
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import blas_kernel, kernel, unsigned

# Rows are gathered into tiles that stay in the cache, and BLAS multiplies those. Gathering whole
# blocks with NumPy makes LSPI on radial features take 1.4 to 2.2 times as long.
_TILE_ROWS = 144  # whole vectors, but no power of two, whose strides would collide in the cache
_GATHERED_NUMBERS = 1_000_000


class Pairs(NamedTuple):
    """Outer products to move between the blocks of an (actions, k, actions, k) matrix.

    For each i in `steps`, `factor * counts[i]` times the product of rows `left[i]` and `right[i]`
    is added to block (action[i], to[i]), and taken from (action[i], away[i]) unless that is NONE.
    """

    steps: Array
    left: Array
    right: Array
    factor: float
    counts: Array
    action: Array
    to: Array  # int16, like `away`
    away: Array


class _Tiles(NamedTuple):
    sides: Array  # (tiles, 2, rows, k)
    product: Array  # (k, k)


def add_products(left: Any, right: Any, pairs: Pairs, out: Array) -> None:
    """Add the products of two sets of rows of one kind."""
    if isinstance(left, SparseRows):
        _add_sparse(left.slots, right.slots, pairs, out)
    elif isinstance(left, PerActionRows):
        _add_per_action(left, right, pairs, out)
    else:
        k, blocks = left.shape[1], len(out) * (out.shape[2] + 1) ** 2
        bins = min(blocks, _GATHERED_NUMBERS // (2 * _TILE_ROWS * k) + 1)
        if bins < blocks:
            # Blocks must share tiles, so each block's rows are brought together first.
            keys = [
                key[pairs.steps].astype(np.int16) for key in (pairs.away, pairs.to, pairs.action)
            ]
            pairs = pairs._replace(steps=pairs.steps[np.lexsort(keys)])
        tiles = _Tiles(np.empty((bins, 2, _TILE_ROWS, k)), np.empty((k, k)))
        _add_dense(left.matrix, right.matrix, pairs, tiles, np.zeros((bins, 3), np.int64), out)


def _add_per_action(left: PerActionRows, right: PerActionRows, pairs: Pairs, out: Array) -> None:
    (count, k), none = left.shape, np.full_like(pairs.away, NONE)
    stacked = [DenseRows(rows.matrices.reshape(-1, k)) for rows in (left, right)]
    for sign, block in ((1, pairs.to), (-1, pairs.away)):
        # A Gram matrix has one block for each action, and that action's rows on both sides.
        following = block.astype(np.int64) if out.shape[2] > 1 else pairs.action
        moved = pairs._replace(
            steps=pairs.steps[block[pairs.steps] != NONE],
            left=pairs.action * count + pairs.left,
            right=following * right.shape[0] + pairs.right,
            factor=sign * pairs.factor,
            to=block,
            away=none,
        )
        add_products(stacked[0], stacked[1], moved, out)


@kernel
def _add_sparse(left: Array, right: Array, pairs: Pairs, out: Array) -> None:
    for step in pairs.steps:
        i = unsigned(step)
        action = unsigned(pairs.action[i])
        to = unsigned(pairs.to[i])
        away = pairs.away[i]
        source, target = unsigned(pairs.left[i]), unsigned(pairs.right[i])
        scale = pairs.factor * pairs.counts[i]
        for one in range(left.shape[1]):
            f = left[source, one]
            if f != NONE:
                for other in range(right.shape[1]):
                    g = right[target, other]
                    if g != NONE:
                        out[action, unsigned(f), to, unsigned(g)] += scale
                        if away != NONE:
                            out[action, unsigned(f), unsigned(away), unsigned(g)] -= scale


@kernel
def _add_dense(
    left: Array, right: Array, pairs: Pairs, tiles: _Tiles, held: Array, out: Array
) -> None:
    """Gather the rows that go to the same blocks in a tile, and multiply each full tile.

    A row of `held` has its tile's count of rows, its blocks' number, and one of its steps.
    """
    width = out.shape[2] + 1
    for step in pairs.steps:
        i = unsigned(step)
        blocks = (pairs.action[i] * width + pairs.to[i]) * width + pairs.away[i] + 1
        tile = unsigned(blocks if blocks < len(held) else blocks % len(held))
        if held[tile, 0] == _TILE_ROWS or (held[tile, 0] and held[tile, 1] != blocks):
            _empty(tiles, tile, held[tile], pairs, out)
        source = left[unsigned(pairs.left[i])]
        target = right[unsigned(pairs.right[i])]
        place, scale = unsigned(held[tile, 0]), pairs.factor * pairs.counts[i]
        for f in range(len(source)):
            tiles.sides[tile, 0, place, f] = scale * source[f]
            tiles.sides[tile, 1, place, f] = target[f]
        held[tile, 0], held[tile, 1], held[tile, 2] = held[tile, 0] + 1, blocks, step
    for last in range(len(held)):
        if held[last, 0]:
            _empty(tiles, unsigned(last), held[last], pairs, out)


@kernel
def _empty(tiles: _Tiles, tile: int, held: Array, pairs: Pairs, out: Array) -> None:
    _blas_product(tiles.sides[tile, 0, : held[0]], tiles.sides[tile, 1, : held[0]], tiles.product)
    action = pairs.action[held[2]]
    to = pairs.to[held[2]]
    away = pairs.away[held[2]]
    held[0] = 0
    for f in range(out.shape[1]):
        add_scaled(1.0, tiles.product[f], out[action, f, to])
        if away != NONE:
            add_scaled(-1.0, tiles.product[f], out[action, f, away])


@blas_kernel
def _blas_product(left: Array, right: Array, product: Array) -> None:
    np.dot(left.T, right, product)
