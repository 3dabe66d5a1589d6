"""The truncated singular value decomposition of one block of A."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from basisforge.foundation.arrays import Array

_OVERSAMPLING, _POWER_STEPS = 20, 2
# Singular values below this share of the largest are rounding, in single precision.
_RANK_TOLERANCE = 1e-3


class Spectrum(NamedTuple):
    """Both have a column for each of `rank` values, and are zero past the block's own rank."""

    directions: Array  # (width, rank), V
    values: Array  # (rank,), S

    def leading(self, rank: int) -> "Spectrum":
        return Spectrum(self.directions[:, :rank], self.values[:rank])


def truncated_spectrum(
    gram: Callable[[Array], Array], width: int, rank: int, rng: np.random.Generator
) -> Spectrum:
    """Find it by subspace iteration, given a function that multiplies by the Gram matrix."""
    if width <= rank + _OVERSAMPLING:
        basis = np.eye(width)
    else:
        basis = rng.normal(size=(width, rank + _OVERSAMPLING))
        for _ in range(_POWER_STEPS):
            basis = linalg.qr(gram(basis), mode="economic", check_finite=False)[0]
    image = gram(basis).astype(np.float64)
    # Nyström's form takes one more power step from the product that is already at hand.
    squares, rotation = np.linalg.eigh(basis.T @ image)
    kept = squares > _RANK_TOLERANCE**2 * squares[-1]
    factor = image @ (rotation[:, kept] / np.sqrt(squares[kept]))
    squares, rotation = np.linalg.eigh(factor.T @ factor)
    values = np.sqrt(squares[::-1][:rank])
    directions = factor @ rotation[:, ::-1][:, :rank] / values
    missing = rank - len(values)
    return Spectrum(np.pad(directions, ((0, 0), (0, missing))), np.pad(values, (0, missing)))
