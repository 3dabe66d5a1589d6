"""Grouping equal rows, in time that is linear in their number.

With `np.unique`, LSPI on 100,000 steps takes 1.7 to 3.5 times as long. With Polars it takes about
twice as long on 1,000 steps.
"""

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel


def distinct_rows(*blocks: Array) -> tuple[Array, Array]:
    """Group the rows that are equal in every block, numbering groups as they first appear.

    Returns each group's first row, and each row's group.
    """
    if not (rows := len(blocks[0])):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    raw = [np.ascontiguousarray(block).reshape(rows, -1).view(np.uint8) for block in blocks]
    padding = np.zeros((rows, -sum(part.shape[1] for part in raw) % 8), np.uint8)
    first, group = np.empty((2, rows), np.int64)
    table = np.full(1 << (2 * rows).bit_length(), -1, np.int32)
    count = _group(np.hstack([*raw, padding]).view(np.uint64), table, first, group)
    return first[:count].copy(), group


@kernel
def _group(words: Array, table: Array, first: Array, group: Array) -> int:
    """Look each row up in a hash table with linear probing."""
    count, mask = 0, len(table) - 1
    for row in range(len(words)):
        mixed = np.uint64(0)
        for word in words[row]:
            mixed = (mixed ^ word) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        slot = np.int64((mixed * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)) & mask
        while table[slot] >= 0 and _differ(words[row], words[first[table[slot]]]):
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot], first[count], count = count, row, count + 1
        group[row] = table[slot]
    return count


@kernel
def _differ(one: Array, other: Array) -> bool:
    different = False
    for i in range(len(one)):
        different |= one[i] != other[i]
    return different
