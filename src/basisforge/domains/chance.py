"""Random numbers that are a pure function of an episode's seed and a counter.

Two policies that are given the same seed meet the same luck at the same step, whatever they do.
"""

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import inlined


@inlined
def uniform(seed: int, counter: int) -> float:
    """Return a number in [0, 1), from the SplitMix64 mixing function."""
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def pick(flags: Array, chance: float) -> int:
    """Return one of the places where `flags` is true, each for an equal range of `chance`."""
    remaining = int(chance * flags.sum())
    for place in range(len(flags)):
        remaining -= flags[place]
        if remaining < 0:
            return place
    return len(flags) - 1


def episode_seeds(rng: np.random.Generator, count: int) -> Array:
    return rng.integers(2**63, size=count)
