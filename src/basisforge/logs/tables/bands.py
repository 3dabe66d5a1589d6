"""Amounts in bands, such as doses."""

import itertools
from collections.abc import Sequence

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.rounding import shortest_between
from basisforge.transitions.data import MIN_EPISODES

_BANDS = 5


def quantile_edges(values: Array) -> list[float]:
    """Return rounded quintiles. A common least value, such as no dose, gets a band of its own."""
    values = values[~np.isnan(values)]
    least, edges = values.min(), []
    if 1 / _BANDS <= np.mean(values == least) < 1:
        values = values[values > least]
        shared = np.sum(values == values.min()) >= MIN_EPISODES
        edges.append(values.min() if shared else shortest_between(least, values.min()))
    marks = np.quantile(values, np.linspace(0, 1, _BANDS + 1 - len(edges))[1:-1])
    places = -int(np.floor(np.log10(np.ptp(marks) / 2 or abs(marks[0]) or 1)))
    rounded = (round(mark, places) for mark in marks.tolist())
    edges += [mark for mark in rounded if values.min() < mark <= values.max()]
    return sorted(set(map(float, edges or [values.max()])))


def in_bands(values: Array, edges: Sequence[float]) -> tuple[tuple[str, ...], Array]:
    """Return the bands that occur, from the lowest, and each value's index or NaN."""
    marks = [f"{edge:.12g}" for edge in edges]
    inner = [f"{low} to under {high}" for low, high in itertools.pairwise(marks)]
    labels, present = [f"under {marks[0]}", *inner, f"{marks[-1]} or more"], ~np.isnan(values)
    codes = np.full(len(values), np.nan)
    used, codes[present] = np.unique_inverse(np.searchsorted(edges, values[present], "right"))
    return tuple(labels[place] for place in used), codes
