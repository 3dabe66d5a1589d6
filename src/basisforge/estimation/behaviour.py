"""The propensities of the policy that wrote a log, cross-fitted.

They are a super learner (van der Laan, Polley and Hubbard, 2007): the mixture, by held-out
likelihood, of one decision tree, a logistic regression and boosted trees.
"""

import warnings
from typing import Any

import numpy as np

from basisforge.estimation.boosting import boosted
from basisforge.estimation.support import FEW_ACTIONS, best_size, tree_propensities, with_edges
from basisforge.foundation.arrays import Array
from basisforge.foundation.processes import one_thread
from basisforge.foundation.seeds import spaced

_MOST_ROWS, _MIXING_STEPS = 30_000, 50


def propensities(
    values: Array, actions: Array, legal: Array, folds: Array, flexible: bool
) -> Array:
    """Return (rows, actions) chances. A row whose action is -1 is predicted, and not fitted on.

    Without `flexible` the one tree is all, which is enough to see where an action is never taken.
    """
    free = np.flatnonzero((actions >= 0) & (legal.sum(axis=1) > 1))
    acted = np.zeros(len(legal), bool)
    acted[free[spaced(len(free), _MOST_ROWS)]] = True
    members, size = np.zeros((3 if flexible else 1, *legal.shape)), 0
    for fold in range(folds.max() + 1):
        fitting, rows = acted & (folds != fold), folds == fold
        seen = values @ with_edges(values[fitting], actions[fitting]).T
        size = size or best_size(seen[acted], actions[acted], legal[acted], rows[acted])
        members[:, rows] = tree_propensities(seen, actions, legal, fitting, size)[rows]
        if flexible and len(np.unique(actions[fitting])) > 1 and rows.any():
            models = _classifiers(seen, actions, fitting, acted & rows)
            for member, model in zip(members[1:], models, strict=True):
                if model is not None:
                    member[rows] = _chances(model, seen[rows], legal[rows])
    shares, likelihoods = np.ones(len(members)), members[:, acted, actions[acted]]
    for _ in range(_MIXING_STEPS * acted.any()):  # expectation maximisation
        parts = shares[:, None] * likelihoods
        shares = (parts / parts.sum(axis=0)).mean(axis=1)
    return np.tensordot(shares / shares.sum(), members, 1)


def _classifiers(values: Array, actions: Array, fitting: Array, checking: Array) -> list[Any]:
    from sklearn.ensemble import HistGradientBoostingClassifier as Classifier
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):  # a fit that stops early only gets less weight
        logistic = LogisticRegression(max_iter=50).fit(values[fitting], actions[fitting])
        few = len(logistic.classes_) <= FEW_ACTIONS
        return [logistic, boosted(Classifier, values, actions, fitting, checking) if few else None]


def _chances(model: Any, values: Array, legal: Array) -> Array:
    chances = np.zeros(legal.shape)
    with one_thread("openmp"):
        chances[:, model.classes_] = model.predict_proba(values)
    chances = (chances + 1e-9) * legal
    return chances / chances.sum(axis=1, keepdims=True)
