"""Linear fitted Q iteration, with next values clipped to the range that returns can take."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.solvers.samples import Problem, Solution, Steps

# Iteration has converged once no weight moves by more than this share of the largest.
_SETTLED = 1e-6
_FIRST_CHECKPOINT, _SPACING = 5.0, 1.25

Regression = Callable[[Array], Array]


def fitted_q_iterates(
    problem: Problem, iterations: int, regress: Regression | None = None
) -> Iterator[Solution]:
    """Yield the weights after 5, 7, 9, 12, 15... iterations from zero, and after the last.

    Iteration n looks n steps ahead, and on little data an early one often acts best.
    """
    regress = regress or regression(problem)
    weights, checkpoint = np.zeros((problem.actions, len(problem.penalty))), _FIRST_CHECKPOINT
    for iteration in range(1, iterations + 1):
        projected = np.zeros(weights.shape)
        for rows, next_rows, allowed, steps in problem.batches:
            targets = np.zeros((rows.shape[0], problem.actions))
            values = next_rows.times(weights)
            _back_up(values, allowed, steps, problem.gamma, *problem.bounds, targets)
            projected += rows.project(targets)
        before, weights = weights, regress(projected)
        if iteration >= min(checkpoint, iterations):
            settled = bool(np.abs(weights - before).max() <= _SETTLED * np.abs(weights).max())
            yield Solution(weights, settled, iteration)
            if settled:
                return
            checkpoint = _SPACING * iteration


def regression(problem: Problem) -> Regression:
    """Return the function from projected targets to the ridge regression's weights."""
    if problem.penalty.ndim == 1:
        return _table_regression(problem)
    grams, span = problem.grams(), problem.subspace
    if span is None:
        solve = (
            partial(np.matmul, np.linalg.inv(grams))
            if problem.common_penalty is None
            else pooled_ridge(grams, problem.penalty, problem.common_penalty)
        )
        return lambda projected: solve(projected[:, :, None])[:, :, 0]
    blocks = span.reshape(*grams.shape[:2], -1)
    lift = span @ np.linalg.inv((blocks.transpose(0, 2, 1) @ grams @ blocks).sum(axis=0))
    return lambda projected: (lift @ (projected.ravel() @ span)).reshape(projected.shape)


def pooled_ridge(grams: Array, own: Array, common: Array) -> Regression:
    """Return the solver for (actions, k, outcomes) sums, with weights that are common plus own.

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
    counts: Any = sum(batch.project(np.ones(len(batch.steps.state))) for batch in problem.batches)
    own, common = problem.penalty, problem.common_penalty

    def regress(sums: Array) -> Array:
        if common is None:
            return sums / (counts + own)
        states = (sums.sum(axis=0) + common * sums.sum() / counts.sum()) / (
            counts.sum(axis=0) + common
        )
        return (sums + own * states) / (counts + own)

    return regress


@kernel
def _back_up(
    values: Array, allowed: Array, steps: Steps, gamma: float, low: float, high: float, out: Array
) -> None:
    """Add each step's reward and clipped next value to its state and action. Spoils `values`."""
    for row in range(len(values)):
        best = low
        for action in range(values.shape[1]):
            if allowed[row, action]:
                best = max(best, values[row, action])
        values[row, 0] = gamma * min(best, high)
    for i in range(len(steps.state)):
        future = values[steps.next_state[i], 0] if steps.continues[i] else 0.0
        out[steps.state[i], steps.actions[i]] += steps.counts[i] * (steps.rewards[i] + future)
