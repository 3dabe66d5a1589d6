"""Boosted trees, cross-fitted: each row is predicted by a model of the other folds."""

from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.processes import one_thread
from basisforge.foundation.seeds import spaced

# The library's trees, at twice its learning rate for speed. The held-out fold says when to stop.
_SETTINGS = {
    "learning_rate": 0.2,
    "max_iter": 150,
    "n_iter_no_change": 5,
    "tol": 1e-4,
    "early_stopping": True,
    "random_state": 0,
}
_LEAST_ROWS, _MOST_ROWS = 40, 30_000  # a tree's leaf has at least 20


def boosted(kind: Any, values: Array, targets: Array, fitting: Array, checking: Array) -> Any:
    """Return scikit-learn's regressor or classifier, or None where the rows are too few."""
    if fitting.sum() < _LEAST_ROWS or not checking.any() or np.ptp(targets[fitting]) == 0:
        return None
    fit, check = (
        np.flatnonzero(rows)[spaced(rows.sum(), _MOST_ROWS)] for rows in (fitting, checking)
    )
    if targets.dtype.kind == "i":
        check = check[np.isin(targets[check], targets[fit])]
    if not len(check):
        return None
    with one_thread("openmp"):
        return kind(**_SETTINGS).fit(
            values[fit], targets[fit], X_val=values[check], y_val=targets[check]
        )


class CrossFitted:
    """A regression for each fold, fitted on the others."""

    def __init__(self, values: Array, targets: Array, folds: Array) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor as Regressor

        self._mean, self._scale = targets.mean(), np.ptp(targets) and targets.std()
        scaled = (targets - self._mean) / (self._scale or 1)
        self._models = [
            boosted(Regressor, values, scaled, folds != fold, folds == fold)
            for fold in range(folds.max() + 1)
        ]

    def __call__(self, values: Array, folds: Array) -> Array:
        scaled = np.zeros(len(values))
        with one_thread("openmp"):
            for fold, model in enumerate(self._models):
                if model is not None and (rows := folds == fold).any():
                    scaled[rows] = model.predict(values[rows])
        return self._mean + self._scale * scaled
