"""Finding the few of many inputs that something depends on."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.special import ndtri

from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced

_MOST_ACTIONS = 16
_SPARSE = 0.05  # of the entries, below which a sparse product is the quicker
_ROWS_CUT, _LEVEL = 2_000, 0.05
_CACHED_NUMBERS, _LEAST_ROWS = 100_000, 128  # in a block of rows


class WideTable:
    """Keeps the inputs that predict the action or an outcome (double selection).

    It adds a cross-fitted ridge index of all inputs for each of those, for many weak effects.
    """

    def __init__(
        self, values: Array, actions: Array, outcomes: Array, folds: Array, most: int
    ) -> None:
        common = np.argsort(-np.bincount(actions), kind="stable")[:_MOST_ACTIONS]
        taken = 1.0 * (actions[:, None] == common)
        plain = standardised(np.column_stack([outcomes, taken]))
        effects = standardised(plain[:, :1] * (taken - taken.mean(axis=0)))
        self.kept = strongest_inputs(values, np.column_stack([plain, effects]), most)
        seen = values.astype(np.float32)  # which is enough under so large a ridge
        if np.mean(seen[spaced(len(seen), _LEAST_ROWS)] != 0) < _SPARSE:
            seen = sparse.csr_array(seen != 0).multiply(seen).tocsr()
        grams = [_gram(seen[folds == each]) for each in range(folds.max() + 1)]
        total = sum(grams, np.eye(values.shape[1], dtype=np.float32) * values.shape[1])
        self._weights = np.empty((len(grams), values.shape[1], plain.shape[1]))
        for each, own in enumerate(grams):
            factor = linalg.cho_factor((total - own).T, overwrite_a=True, check_finite=False)
            sums = seen.T @ (plain * (folds != each)[:, None]).astype(np.float32)
            self._weights[each] = linalg.cho_solve(factor, sums, check_finite=False)
        # An index that predicts nothing out of fold would only be noise.
        indices = self._indices(values, folds)
        useful = (standardised(indices) * plain).sum(axis=0) > 3 * len(values) ** 0.5
        self._weights = self._weights[:, :, useful] / indices[:, useful].std(axis=0)

    def __call__(self, values: Array, folds: Array) -> Array:
        return np.column_stack([values[:, self.kept], self._indices(values, folds)])

    def _indices(self, values: Array, folds: Array) -> Array:
        every = np.moveaxis(np.tensordot(values, self._weights, (1, 1)), 1, 0)
        return every[folds % len(every), np.arange(len(values))]


def _gram(rows: Any) -> Array:
    return (rows.T @ rows).toarray() if sparse.issparse(rows) else rows.T @ rows


def strongest_inputs(values: Array, targets: Array, most: int) -> Array:
    """Return the inputs that some standardised target depends on."""
    scores, bar = input_scores(values, targets)
    order = np.argsort(-scores, kind="stable")[:most]
    return np.sort(order[scores[order] > bar])


def input_scores(values: Array, targets: Array) -> tuple[Array, float]:
    """Return each input's largest z-score with a standardised target, and Bonferroni's bar.

    Each input is tried as it is and cut at its quartiles, so that a bend or a bump shows too.
    """
    flags = ((values == 0) | (values == 1)).all(axis=0)
    ordered = np.sort(values[spaced(len(values), _ROWS_CUT)][:, ~flags], axis=0)
    cuts = ordered[[(len(ordered) - 1) * quarter // 4 for quarter in (1, 2, 3)]]
    plain, squares = np.zeros((2, values.shape[1], 1 + 2 * targets.shape[1]))
    steps = np.zeros((len(cuts), cuts.shape[1], plain.shape[1]))
    rows = max(_CACHED_NUMBERS // values.shape[1], _LEAST_ROWS)
    for start in range(0, len(values), rows):
        block, own = values[start : start + rows], targets[start : start + rows]
        powers = np.hstack([np.ones((len(own), 1)), own, own**2])
        numbers = block[:, ~flags] if flags.any() else block
        plain += block.T @ powers
        squares[~flags] += (numbers**2).T @ powers
        for sums, cut in zip(steps, cuts, strict=True):
            sums += (numbers > cut).astype(float).T @ powers
    squares[flags] = plain[flags]
    totals = np.r_[len(targets), targets.sum(axis=0), np.sum(targets**2, axis=0)]
    scores = _z_scores(plain, squares, totals)
    scores[~flags] = np.max([scores[~flags], *(_z_scores(s, s, totals) for s in steps)], axis=0)
    return scores, -ndtri(_LEVEL / 2 / (4 * len(scores) * targets.shape[1]))


def _z_scores(plain: Array, squares: Array, totals: Array) -> Array:
    """Return each input's largest score, robust to uneven noise.

    The arguments sum 1, the targets and their squares: times each input, its square, and 1.
    """
    targets, noises = slice(1, len(totals) // 2 + 1), slice(len(totals) // 2 + 1, None)
    means = plain[:, :1] / totals[0]
    spreads = squares - 2 * means * plain + means**2 * totals
    noise = np.maximum(spreads[:, noises], spreads[:, :1].clip(1e-12))
    return np.abs((plain - means * totals)[:, targets] / noise**0.5).max(axis=1)


def standardised(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    centred = centred / np.abs(centred).max(axis=0, initial=1e-300)  # squares could overflow
    return centred / centred.std(axis=0).clip(1e-12)
