"""Linear fitted Q iteration, with next values clipped to the range that returns can take."""

from collections.abc import Iterator

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.errors import InputError
from basisforge.solvers.samples import Problem, Solution, Steps

# Iteration has converged once no weight moves by more than this share of the largest.
_SETTLED = 1e-6
_CHECK_EVERY = 5


def fitted_q_iterates(problem: Problem, iterations: int) -> Iterator[Solution]:
    """Yield the weights after 5, 10, 20, 40... iterations from zero, and after the last."""
    try:
        inverses = np.linalg.inv(problem.grams())
    except np.linalg.LinAlgError:
        raise InputError("the features are collinear: use a larger `ridge`") from None
    weights, checkpoint = np.zeros(inverses.shape[:2]), _CHECK_EVERY
    for iteration in range(1, iterations + 1):
        projected = np.zeros(weights.shape)
        for rows, next_rows, allowed, steps in problem.batches:
            targets = np.zeros((rows.shape[0], problem.actions))
            values = next_rows.times(weights)
            _back_up(values, allowed, steps, problem.gamma, *problem.bounds, targets)
            projected += rows.project(targets)
        before, weights = weights, (inverses @ projected[:, :, None])[:, :, 0]
        if iteration % _CHECK_EVERY == 0 or iteration == iterations:
            settled = bool(np.abs(weights - before).max() <= _SETTLED * np.abs(weights).max())
            if settled or iteration in (checkpoint, iterations):
                yield Solution(weights, settled, iteration)
                checkpoint *= 2
            if settled:
                return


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
