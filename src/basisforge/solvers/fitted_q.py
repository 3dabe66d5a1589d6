"""Linear fitted Q iteration, with next values clipped to the range that returns can take."""

from collections.abc import Iterator

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import inlined, kernel, unsigned
from basisforge.solvers.problem import Batch, Problem, Solution
from basisforge.solvers.regression import Regression, regression

# Iteration has converged once no weight moves by more than this share of the largest.
_SETTLED = 1e-6
_FIRST_CHECKPOINT, _SPACING = 5.0, 1.25


def fitted_q_iterates(
    problem: Problem, iterations: int, regress: Regression | None = None
) -> Iterator[Solution]:
    """Yield the weights after 5, 7, 9, 12, 15... iterations from zero, and after the last.

    Iteration n looks n steps ahead, and on little data an early one often acts best.
    """
    regress = regress or regression(problem)
    weights = np.zeros((problem.actions, len(problem.penalty)))
    checkpoint = _FIRST_CHECKPOINT
    for iteration in range(1, iterations + 1):
        sums = np.zeros(weights.shape)
        for batch in problem.batches:
            futures = np.empty(len(batch.next_allowed))
            _back_up(batch, weights, problem.gamma, *problem.bounds, futures, sums)
        before, weights = weights, regress(sums[:, :, None])[:, :, 0]
        if iteration >= min(checkpoint, iterations):
            settled = _has_settled(before, weights)
            yield Solution(weights, settled, iteration)
            if settled:
                return
            checkpoint = _SPACING * iteration


@kernel
def _has_settled(before: Array, after: Array) -> bool:
    moved = largest = 0.0
    for place, weight in np.ndenumerate(after):
        moved = max(moved, abs(weight - before[place]))
        largest = max(largest, abs(weight))
    return moved <= _SETTLED * largest


@inlined
def _best_value(batch: Batch, row: int, weights: Array, low: float) -> float:
    for action in range(len(weights)):
        if batch.next_allowed[row, action]:
            low = max(low, batch.next_rows.value(row, action, weights))
    return low


@kernel
def _back_up(
    batch: Batch, weights: Array, gamma: float, low: float, high: float, futures: Array, sums: Array
) -> None:
    """Add each step's features times its target to `sums`, in one pass over the rows.

    A next value is found once for each row, and a run of steps from one row and action is one sum.
    """
    steps, last, total = batch.steps, len(batch.steps.state) - 1, 0.0
    for row in range(len(futures)):
        futures[row] = np.nan
    for i in range(last + 1):
        target, following = steps.rewards[i], unsigned(steps.next_state[i])
        if steps.continues[i]:
            if np.isnan(futures[following]):
                futures[following] = min(_best_value(batch, following, weights, low), high)
            target += gamma * futures[following]
        total += steps.counts[i] * target
        state, action = steps.state[i], steps.actions[i]
        if i == last or steps.state[i + 1] != state or steps.actions[i + 1] != action:
            batch.rows.add(unsigned(state), unsigned(action), total, sums)
            total = 0.0
