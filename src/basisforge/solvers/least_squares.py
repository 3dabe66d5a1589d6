"""Least-squares policy iteration (Lagoudakis and Parr, 2003)."""

from collections.abc import Iterator

import numpy as np

from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel, unsigned
from basisforge.policy.greedy import best_action
from basisforge.solvers.lstdq import Change, ValueSystem, WeightSystem
from basisforge.solvers.problem import Batch, Problem, Solution


def lspi_iterates(problem: Problem, iterations: int) -> Iterator[Solution]:
    """Yield each iteration's weights, until the greedy policy stops changing.

    The first policy takes the logged next action where there is one, and else the lowest allowed.
    """
    first, next_actions = WeightSystem(problem), []
    for batch in problem.batches:
        actions = batch.steps.logged_or_lowest(batch.next_allowed)
        going = batch.steps.continues.nonzero()[0]
        first.follow(batch, Change(going, actions, np.full(len(actions), NONE, np.int16)))
        next_actions.append(actions)
    system: WeightSystem | ValueSystem = first
    for iteration in range(1, iterations + 1):
        weights, changed, last = system.solve(), False, iteration == iterations
        if iteration == 1 and not last:
            system = first.for_greedy_policies()
        for number, batch in enumerate(problem.batches):
            change = _greedy_change(batch, weights, problem.tolerance, next_actions[number], last)
            next_actions[number] = change.after
            changed = changed or len(change.steps) > 0
            if not last:
                system.follow(batch, change)
            elif changed:
                break
        yield Solution(weights, not changed, iteration)
        if not changed:
            return


def _greedy_change(
    batch: Batch, weights: Array, tolerance: float, before: Array, first_only: bool
) -> Change:
    steps = np.empty(1 if first_only else len(before), np.int64)
    after = before.copy()
    values = np.zeros(len(weights))
    greedy = np.empty(len(batch.next_allowed), np.int16)
    count = _improve(batch, weights, tolerance, values, greedy, after, steps)
    return Change(steps[:count], after, before)


@kernel
def _improve(
    batch: Batch,
    weights: Array,
    tolerance: float,
    values: Array,
    greedy: Array,
    next_actions: Array,
    changed: Array,
) -> int:
    """Make the next actions greedy and list the steps that change, until that list is full."""
    for row in range(len(greedy)):
        greedy[row] = NONE
    count = 0
    for i in range(len(next_actions)):
        if batch.steps.continues[i] and count < len(changed):
            row = unsigned(batch.steps.next_state[i])
            if greedy[row] == NONE:
                for action in range(len(values)):
                    if batch.next_allowed[row, action]:
                        values[action] = batch.next_rows.value(row, action, weights)
                greedy[row] = best_action(values, batch.next_allowed[row], tolerance)
            # Every step is written and only a changed one is kept, which needs no branch.
            changed[unsigned(count)] = i
            count += greedy[row] != next_actions[i]
            next_actions[i] = greedy[row]
    return count
