"""Least-squares policy iteration (Lagoudakis and Parr, 2003)."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dgesv

from basisforge.features.rows import NONE, Pairs
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.errors import InputError
from basisforge.policy.greedy import best_actions
from basisforge.solvers.samples import Batch, Problem, Solution

MAX_UNKNOWNS = 12_000


class LSTDQ:
    """The system (Φ'Φ - γ Φ'Φ_next + penalty) w = Φ'r, kept up to date as next actions change."""

    def __init__(self, problem: Problem) -> None:
        actions, k = problem.actions, len(problem.penalty)
        if actions * k > MAX_UNKNOWNS:
            raise InputError(
                f"LSPI would solve for {actions * k:,} weights at once, and its limit is "
                f"{MAX_UNKNOWNS:,}. Use `solver: fitted-q`, or fewer features."
            )
        self._gamma, self._subspace = problem.gamma, problem.subspace
        grams = problem.grams()
        self._matrix = np.zeros((actions, k, actions, k))
        self._matrix[range(actions), :, range(actions)] = grams
        self._target = sum(batch.project(batch.steps.rewards) for batch in problem.batches).ravel()  # type: ignore[union-attr]
        # A weight that neither a sample nor a neighbour touches is zero, so the system omits it.
        untouched = np.abs(grams).sum(axis=2) == problem.penalty.diagonal()
        self._unknowns = np.flatnonzero(~untouched)
        if problem.common_penalty is not None:
            own, self._unknowns = problem.penalty, np.arange(actions * k)
            pooled = own @ np.linalg.solve(problem.common_penalty + actions * own, own)
            self._matrix -= pooled[None, :, None, :]
        self._work = np.empty((len(self._unknowns),) * 2)
        self._next_actions: dict[int, Array] = {}

    def set_next_actions(
        self, number: int, batch: Batch, actions: Array, apply: bool = True
    ) -> bool:
        """Evaluate the policy that takes these actions after a batch; say whether any changed."""
        steps, before = batch.steps, self._next_actions.get(number)
        before = np.full(len(actions), NONE) if before is None else before
        changed = np.flatnonzero((actions != before) & steps.continues)
        if len(changed) and apply:
            rows, scale = (steps.state, steps.next_state), -self._gamma * steps.counts
            pairs = Pairs(
                changed, *rows, scale, steps.actions, actions, np.asarray(before, np.int64)
            )
            batch.rows.add_products(batch.next_rows, pairs, self._matrix)  # type: ignore[arg-type]
        # Where there are many batches, the narrowest type keeps this record small.
        self._next_actions[number] = actions.astype(np.int16) if number else actions
        return len(changed) > 0

    def solve(self) -> Array:
        weights, kept, span = np.zeros(len(self._target)), self._unknowns, self._subspace
        square = self._matrix.reshape(len(weights), -1)
        if span is not None:
            weights = span @ _solved(span.T @ square @ span, self._target @ span)
        elif len(kept):
            _gather_transposed(square, kept, self._work)
            weights[kept] = _solved(self._work.T, self._target[kept])
        return weights.reshape(self._matrix.shape[:2])


@kernel
def _gather_transposed(matrix: Array, kept: Array, out: Array) -> None:
    """Copy the kept rows and columns in LAPACK's column order."""
    for i in range(len(kept)):
        for j in range(len(kept)):
            out[j, i] = matrix[np.uintp(kept[i]), np.uintp(kept[j])]


def _solved(matrix: Array, target: Array) -> Array:
    *_, solution, singular = dgesv(matrix, target, overwrite_a=True)
    if singular or not np.isfinite(solution).all():
        raise InputError("LSPI's system is singular: use a larger `ridge`")
    return solution


def lspi_iterates(problem: Problem, iterations: int) -> Iterator[Solution]:
    """Yield each iteration's weights, until the greedy policy stops changing.

    The first policy takes the logged next action where there is one, and else the lowest allowed.
    """
    system = LSTDQ(problem)
    for number, batch in enumerate(problem.batches):
        logged, allowed = batch.steps.next_actions, batch.next_allowed
        lowest = 0 if allowed[:, 0].all() else allowed.argmax(axis=1)[batch.steps.next_state]
        first = np.where(logged == NONE, lowest, logged)
        system.set_next_actions(number, batch, first)
    for iteration in range(1, iterations + 1):
        weights, changed = system.solve(), False
        for number, batch in enumerate(problem.batches):
            values = batch.next_rows.times(weights)
            greedy = best_actions(values, batch.next_allowed, problem.tolerance)
            changed |= system.set_next_actions(
                number, batch, greedy.take(batch.steps.next_state), iteration < iterations
            )
        yield Solution(weights, not changed, iteration)
        if not changed:
            return
