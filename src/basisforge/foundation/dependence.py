"""Plain tests of whether one column goes with another."""

import numpy as np
from scipy.special import fdtrc

from basisforge.foundation.arrays import Array

LEVEL = 1e-4  # low, since every column of every log is tested


def ranks_of(values: Array) -> Array:
    """Number the values in order. All missing ones share the last number."""
    return np.unique(values, return_inverse=True, equal_nan=True)[1]


def r_squared(one: Array, other: Array) -> float:
    if not np.ptp(one) or not np.ptp(other):
        return 0.0
    return float(np.corrcoef(one / np.abs(one).max(), other / np.abs(other).max())[0, 1] ** 2)


def added_share(target: Array, given: Array, added: Array, level: float = LEVEL) -> float:
    """Return the share of what `given` leaves that `added` explains, if an F test is sure of it."""
    left, ranks = [], []
    for terms in (np.column_stack([np.ones(len(target)), given, *more]) for more in ([], [added])):
        weights, _, rank, _ = np.linalg.lstsq(terms, target, rcond=1e-9)
        left.append(np.sum((target - terms @ weights) ** 2) + 1e-12)
        ranks.append(rank)
    more, spare = ranks[1] - ranks[0], len(target) - ranks[1]
    if more < 1 or spare < 1:
        return 0.0
    sure = fdtrc(more, spare, (left[0] / left[1] - 1) * spare / more) < level
    return float(sure * (1 - left[1] / left[0]))
