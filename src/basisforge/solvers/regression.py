"""Ridge regression on a problem's features, prepared once for any number of targets."""

from collections.abc import Callable
from functools import partial

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.solvers.problem import Problem

# From (actions, k, outcomes) sums of features times targets, to weights of the same shape.
Regression = Callable[[Array], Array]


def regression(problem: Problem, grams: Array | None = None) -> Regression:
    if problem.penalty.ndim == 1:
        return _table_regression(problem)
    grams = problem.grams() if grams is None else grams
    if (span := problem.subspace) is not None:
        blocks = span.reshape(*grams.shape[:2], -1)
        lift = span @ np.linalg.inv((blocks.transpose(0, 2, 1) @ grams @ blocks).sum(axis=0))
        return lambda sums: (lift @ (span.T @ sums.reshape(len(span), -1))).reshape(sums.shape)
    if problem.common_penalty is not None:
        return pooled_ridge(grams, problem.penalty, problem.common_penalty)
    return partial(np.matmul, np.linalg.inv(grams))


def pooled_ridge(grams: Array, own: Array, common: Array) -> Regression:
    """Return the regression whose weights are a part common to all actions plus each one's own.

    `grams` include the `own` penalty. Eliminating the own parts leaves a (k, k) system.
    """
    inverses = np.linalg.inv(grams)
    pulls = inverses @ own
    pool = np.linalg.solve(common + len(grams) * own - own @ pulls.sum(axis=0), own)

    def solve(sums: Array) -> Array:
        alone = inverses @ sums
        return alone + pulls @ (pool @ alone.sum(axis=0))

    return solve


def _table_regression(problem: Problem) -> Regression:
    """Exactly one feature is on, so each weight is a mean, shrunk toward its state's mean."""
    visits = [batch.project(np.ones(len(batch.steps.state))) for batch in problem.batches]
    counts = np.sum(visits, axis=0)[:, :, None]
    own = problem.penalty[:, None]
    if problem.common_penalty is None:
        return lambda sums: sums / (counts + own)
    common = problem.common_penalty[:, None]

    def solve(sums: Array) -> Array:
        overall = sums.sum(axis=(0, 1)) / counts.sum()
        states = (sums.sum(axis=0) + common * overall) / (counts.sum(axis=0) + common)
        return (sums + own * states) / (counts + own)

    return solve
