"""Random streams derived from one seed by name, so that no job's draws depend on another's."""

import hashlib
import json

import numpy as np

from basisforge.foundation.errors import InputError


def derive_seed(seed: int, *names: str | int) -> int:
    """Return a 63-bit seed that depends only on `seed` and the names."""
    if not isinstance(seed, int | np.integer):
        raise InputError(f"a seed is a whole number, not {seed!r}")
    digest = hashlib.sha256(json.dumps([int(seed), *names]).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def stream(seed: int, *names: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *names))
