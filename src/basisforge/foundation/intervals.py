"""Means with 95% intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def clipped(self, low: float, high: float) -> "Interval":
        return Interval(*(float(np.clip(end, low, high)) for end in self))


def mean_interval(values: ArrayLike) -> Interval:
    """Return Student's interval for the mean. Its ends are NaN for a single value."""
    values = np.asarray(values, float)
    count, mean = len(values), float(values.mean())
    half = stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5 if count > 1 else np.nan
    return Interval(mean, float(mean - half), float(mean + half))
