"""The chance of each action, or of any other outcome that is one of a few."""

import numpy as np
from scipy.optimize import isotonic_regression

from basisforge.estimation.nuisances.folds import Cases, CrossFitted
from basisforge.estimation.nuisances.regression import at_most
from basisforge.foundation.arrays import Array

_MOST_NUMBERS = 4_000_000  # rows times actions, that a model learns from


class Propensities:
    """A regression on flags, calibrated by isotonic regression (van der Laan and others, 2024)."""

    def __init__(
        self, cases: Cases, taken: Array, legal: Array, units: Array, rng: np.random.Generator
    ) -> None:
        self._model: CrossFitted | None = None
        rows = at_most(legal.sum(axis=1) > 1, _MOST_NUMBERS // legal.shape[1])
        if not len(rows):
            return
        cases, legal, units = cases.take(rows), legal[rows], units[rows]
        flags = taken[rows, None] == np.arange(legal.shape[1])
        self._model = CrossFitted(cases, flags - _uniform(legal), units, rng)
        scores = self._model(cases) + _uniform(legal)
        self._curves = [
            _calibration(score[own], flag[own], units[own])
            for score, flag, own in zip(scores.T, flags.T, legal.T, strict=True)
        ]

    def __call__(self, cases: Cases, legal: Array) -> Array:
        if self._model is None:
            return _uniform(legal)
        chances = self._model(cases) + _uniform(legal)
        for own, curve in zip(chances.T, self._curves, strict=True):
            own[:] = np.interp(own, *curve)
        chances *= legal
        return chances / chances.sum(axis=1, keepdims=True).clip(1e-300)


def _uniform(legal: Array) -> Array:
    return legal / legal.sum(axis=1, keepdims=True).clip(1)


def _calibration(scores: Array, flags: Array, units: Array) -> tuple[Array, Array]:
    """Return the lowest and the highest score of each isotonic block, and its rate at both.

    One more draw at the overall rate keeps a small block from claiming that the action is certain,
    or impossible.
    """
    if not flags.any():
        return np.zeros(1), np.full(1, 1e-9)
    order = np.lexsort((~flags, scores))  # flagged rows first keep equal scores together
    found = isotonic_regression(1.0 * flags[order])
    starts, sizes = found.blocks[:-1], np.diff(found.blocks)
    # Rows of a unit that has one action throughout are one draw.
    counts, hits = np.bincount(units), np.bincount(units, flags)
    rate = flags.mean()
    draw = max(np.sum((hits - rate * counts) ** 2) / (len(flags) * rate * (1 - rate) + 1e-9), 1)
    rates = (found.x[starts] * sizes + draw * rate) / (sizes + draw)
    edges = scores[order][np.column_stack([starts, starts + sizes - 1]).ravel()]
    return edges, isotonic_regression(rates, weights=sizes).x.repeat(2)
