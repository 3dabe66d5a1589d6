"""LSTDQ: the weights of one policy, from a linear system that follows changes to that policy."""

from typing import NamedTuple

import numpy as np

from basisforge.features.rows import NONE, SparseRows, add_scaled
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.errors import InputError
from basisforge.solvers.linear_systems import solved, solved_in_part
from basisforge.solvers.outer_products import Pairs, add_products
from basisforge.solvers.problem import Batch, Problem
from basisforge.solvers.regression import regression

MAX_UNKNOWNS = 12_000
# Below this many next observations for each weight, it is faster to solve for their values.
_FEW_OBSERVATIONS = 0.65


class Change(NamedTuple):
    """The action that follows each step of a batch, now and until now."""

    steps: Array  # those that go on, and whose next action is new
    after: Array  # int16
    before: Array


class WeightSystem:
    """(Φ'Φ - γ Φ'Φ_next + penalty) w = Φ'r."""

    def __init__(self, problem: Problem) -> None:
        actions, k = problem.actions, len(problem.penalty)
        if actions * k > MAX_UNKNOWNS:
            raise InputError(
                f"LSPI would solve for {actions * k:,} weights at once, and its limit is "
                f"{MAX_UNKNOWNS:,}. Use `solver: fitted-q`, or fewer features."
            )
        self._problem, self._grams = problem, problem.grams()
        self._matrix = np.zeros((actions, k, actions, k))
        self._target = np.zeros((actions, k))
        _place_blocks(
            self._grams, problem.penalty, self._matrix, touched := np.zeros((actions, k), bool)
        )
        for batch in problem.batches:
            self._target += batch.project(batch.steps.rewards)
        if problem.common_penalty is not None:
            own, touched[:] = problem.penalty, True
            pooled = own @ np.linalg.solve(problem.common_penalty + actions * own, own)
            self._matrix -= pooled[None, :, None, :]
        self._unknowns = touched.ravel().nonzero()[0]
        self._sparse = isinstance(batch.rows, SparseRows) and problem.common_penalty is None
        if self._sparse:
            visits = self._grams.diagonal(0, 1, 2).take(self._unknowns)
            self._unknowns = self._unknowns[visits.argsort(kind="stable")]

    def follow(self, batch: Batch, change: Change) -> None:
        steps, factor = batch.steps, -self._problem.gamma
        rows = (steps.state, steps.next_state)
        blocks = (steps.actions, change.after, change.before)
        pairs = Pairs(change.steps, *rows, factor, steps.counts, *blocks)
        add_products(batch.rows, batch.next_rows, pairs, self._matrix)

    def solve(self) -> Array:
        target, kept, span = self._target.ravel(), self._unknowns, self._problem.subspace
        weights = np.zeros(len(target))
        square = self._matrix.reshape(len(target), -1)
        if span is not None:
            weights = span @ solved(span.T @ square @ span, target @ span)
        elif len(kept):
            weights[kept] = solved_in_part(square, target, kept, self._sparse)
        return weights.reshape(self._target.shape)

    def for_greedy_policies(self) -> "WeightSystem | ValueSystem":
        """Return the smaller system for policies whose action depends only on the observation."""
        problem, batches = self._problem, self._problem.batches
        if isinstance(batches, list) and len(batches) == 1:
            rows = batches[0].next_rows
            few = rows.shape[0] < _FEW_OBSERVATIONS * len(self._unknowns)
            if few and isinstance(rows, SparseRows) and problem.penalty.diagonal().all():
                return ValueSystem(problem, batches[0], rows, self._grams, self._target)
        return self


class ValueSystem:
    """The same fixed point, solved for the values v of the distinct next observations.

    Regressing r + γ v on the features gives weights that are linear in v, and v is in turn what
    those weights give each observation under the policy.
    """

    def __init__(
        self, problem: Problem, batch: Batch, next_rows: SparseRows, grams: Array, target: Array
    ) -> None:
        self._slots = next_rows.slots
        self._actions = np.zeros(next_rows.shape[0], np.int16)
        sums = np.zeros((len(self._slots) + 1, *grams.shape[:2]))
        _sum_by_next_observation(batch, problem.gamma, sums)
        sums[-1] = target
        # (actions, k, observations + 1): what a unit of each value adds, and then the rewards.
        self._responses = regression(problem, grams)(sums.transpose(1, 2, 0))

    def follow(self, batch: Batch, change: Change) -> None:
        going = batch.steps.continues
        self._actions[batch.steps.next_state[going]] = change.after[going]

    def solve(self) -> Array:
        system = np.eye(len(self._slots) + 1)  # its last row holds the rewards' factor at one
        target = system[-1].copy()
        _subtract_responses(self._slots, self._actions, self._responses, system)
        return self._responses @ solved(system, target)


@kernel
def _place_blocks(grams: Array, penalty: Array, matrix: Array, touched: Array) -> None:
    """Fill the diagonal blocks. A weight that no sample or neighbour touches stays zero."""
    for action, f, g in np.ndindex(grams.shape):
        matrix[action, f, action, g] = grams[action, f, g]
        touched[action, f] |= grams[action, f, g] != (f == g) * penalty[f, g]


@kernel
def _sum_by_next_observation(batch: Batch, gamma: float, sums: Array) -> None:
    steps = batch.steps
    for i in range(len(steps.state)):
        state, action, count = steps.state[i], steps.actions[i], steps.counts[i]
        batch.rows.add(state, action, count * gamma * steps.continues[i], sums[steps.next_state[i]])


@kernel
def _subtract_responses(slots: Array, actions: Array, responses: Array, system: Array) -> None:
    for row in range(len(slots)):
        for feature in slots[row]:
            if feature != NONE:
                add_scaled(-1.0, responses[actions[row], feature], system[row])
