"""Random streams derived from one seed by name, so that no job's draws depend on another's."""

import hashlib
import json

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError


def derive_seed(seed: int, *names: str | int) -> int:
    """Return a 63-bit seed that depends only on `seed` and the names."""
    if not isinstance(seed, int | np.integer):
        raise InputError(f"a seed is a whole number, not {seed!r}")
    digest = hashlib.sha256(json.dumps([int(seed), *names]).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def stream(seed: int, *names: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *names))


def spaced(count: int, most: int) -> Array:
    """Return at most `most` places below `count`, in order and evenly spread.

    Each is drawn from its own stretch. A fixed stride could keep in step with a log's own rhythm,
    and meet only its first visits, or only one of two actions that take turns.
    """
    if count <= most:
        return np.arange(count)
    starts = np.arange(0, count, stride := -(-count // most))
    return starts + stream(0, "spaced").integers(np.minimum(stride, count - starts))
