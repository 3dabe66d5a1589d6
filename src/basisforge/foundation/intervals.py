"""Means with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from basisforge.foundation.arrays import Array


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "{} ({} to {})".format(*spelled(*self))

    def widened(self, below: float, above: float) -> "Interval":
        return Interval(self.value, self.low - below, self.high + above)

    def spanning(self, other: "Interval") -> "Interval":
        return Interval(self.value, min(self.low, other.low), max(self.high, other.high))

    def clipped(self, low: float, high: float) -> "Interval":
        return Interval(*(float(np.clip(end, low, high)) for end in self))


def mean_interval(values: ArrayLike) -> Interval:
    """Return Student's interval for the mean. Its ends are NaN for a single value."""
    values = np.asarray(values, float)
    count, mean = len(values), float(values.mean())
    half = stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5 if count > 1 else np.nan
    return Interval(mean, float(mean - half), float(mean + half))


def robust_interval(terms: Array, extra_standard_error: float = 0.0) -> Interval:
    """Return Student's interval, with fewer degrees of freedom where a few terms hold the variance.

    They are Satterthwaite's, from the variance of the variance (Pan and Wall, 2002).
    """
    count, mean = len(terms), float(terms.mean())
    unit = np.abs(terms - mean).max() or 1
    squares = ((terms - mean) / unit) ** 2
    freedom = 2 * count * squares.mean() ** 2 / squares.var() if squares.var() else count
    error = np.hypot(unit * (squares.sum() / (count - 1) / count) ** 0.5, extra_standard_error)
    half = float(stdtrit(min(freedom, count - 1), 0.975) * error)
    return Interval(mean, mean - half, mean + half)


def by_unit(terms: Array, units: Array | None) -> Array:
    """Return independent terms with the same mean, given the unit that each term belongs to.

    Their variance is the cluster-robust one of Liang and Zeger (1986).
    """
    if units is None:
        return terms
    sums = np.bincount(np.unique_inverse(units)[1], terms - terms.mean())
    return terms.mean() + sums * len(sums) / len(terms)


def spelled(*ends: float) -> list[str]:
    """Return numbers with three digits, or as many more as it takes to tell them apart."""
    largest, gaps = max(map(abs, ends)), np.diff(sorted(set(ends)))
    if not 1e-6 < largest < 1e15:
        return [f"{end + 0.0:.4g}" for end in ends]
    places = 2 - math.floor(math.log10(largest))
    if len(gaps):
        places = max(places, min(1 - math.floor(math.log10(gaps.sum())), places + 6))
    return [f"{round(end, max(places, 0)) + 0.0:,.{max(places, 0)}f}" for end in ends]
