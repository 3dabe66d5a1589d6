"""Linear feature discovery: the encoder E and decoder D that minimise ‖A E D − [A′, R]‖.

With the truncated A = U S V′, any A E is U C for a small matrix C, and E = V S⁺ C. Both methods
therefore work on M = U′ [A′, R] alone, and return C.
"""

from typing import Literal, NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array

_RANK_TOLERANCE = 1e-12


class Targets(NamedTuple):
    projected: Array  # M, (actions * rank, actions * width + 1)
    squared_norm: float  # of [A′, R]


class Discovery(NamedTuple):
    codes: Array  # C
    residual: float  # ‖A E D − [A′, R]‖ / ‖[A′, R]‖
    iterations: int
    stopped: Literal["iterations", "threshold", "no progress", "closed form"]


def alternate(
    targets: Targets, size: int, iterations: int, threshold: float, rng: np.random.Generator
) -> Discovery:
    """Run Algorithm 2, with its three stopping rules."""
    decoder = rng.random((size, targets.projected.shape[1]))
    codes = targets.projected @ decoder.T @ np.linalg.pinv(decoder @ decoder.T, hermitian=True)
    # From here on only M M′ matters, so its square factor stands in for M.
    factor, best = _square_factor(targets), None
    for iteration in range(1, iterations + 1):
        decoder = np.linalg.pinv(codes, _RANK_TOLERANCE) @ factor
        found = Discovery(codes, _residual(targets, codes @ decoder), iteration, "iterations")
        if best is not None and found.residual >= best.residual - 1e-12:
            return best._replace(iterations=iteration, stopped="no progress")
        if found.residual < threshold:
            return found._replace(stopped="threshold")
        best, codes = found, factor @ np.linalg.pinv(decoder, _RANK_TOLERANCE)
    assert best is not None
    return best


def closed_form(targets: Targets, size: int, singular: Array, ridge: float) -> Discovery:
    """Return the reduced-rank regression: E = V (S² + λ)^-½ B, B leading in (S² + λ)^-½ S M."""
    factor = _square_factor(targets)
    shrinkage = np.divide(
        singular, np.sqrt(singular**2 + ridge), np.zeros(len(singular)), where=singular > 0
    )
    codes = shrinkage[:, None] * np.linalg.svd(shrinkage[:, None] * factor)[0][:, :size]
    fitted = codes @ np.linalg.pinv(codes, _RANK_TOLERANCE) @ factor
    return Discovery(codes, _residual(targets, fitted), 1, "closed form")


def _square_factor(targets: Targets) -> Array:
    squares, vectors = np.linalg.eigh(targets.projected @ targets.projected.T)
    return vectors * np.sqrt(squares.clip(0))


def _residual(targets: Targets, fitted: Array) -> float:
    return float(np.sqrt(max(0.0, 1 - np.sum(fitted**2) / (targets.squared_norm or 1))))
