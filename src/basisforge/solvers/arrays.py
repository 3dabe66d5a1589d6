"""LSPI on a caller's own arrays."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from basisforge.features.rows import NONE, DenseRows, Rows, SparseRows
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel, unsigned
from basisforge.foundation.errors import InputError
from basisforge.solvers.least_squares import lspi_iterates
from basisforge.solvers.problem import Batch, Problem, Solution, Steps, tie_tolerance


def lspi(
    features: ArrayLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    next_features: ArrayLike,
    terminated: ArrayLike,
    *,
    n_actions: int,
    gamma: float,
    ridge: float = 1e-3,
    max_iterations: int = 20,
    next_actions: ArrayLike | None = None,
    next_legal: ArrayLike | None = None,
) -> Solution:
    """Run least-squares policy iteration. With `max_iterations=1` and `next_actions` it is LSTDQ.

    Ties go to the lowest action.

    Args:
        features, next_features: (n, k) state features, float or boolean.
        actions, rewards: (n,), with actions in 0..n_actions-1.
        terminated: (n,), true only where nothing follows. A time limit is not terminal.
        ridge: added to the diagonal of the summed system.
        next_actions: (n,), the first policy. By default it is greedy for zero weights.
        next_legal: (n, n_actions), the actions that may follow each step.

    Returns:
        `weights` of shape (n_actions, k), `converged` and `iterations`.

    Example:
        >>> ones, ends = [[1.0], [1.0]], [False, False]
        >>> found = basisforge.lspi(ones, [0, 1], [0, 1], ones, ends, n_actions=2, gamma=0.5)
        >>> found.weights.round(1).tolist()
        [[1.0], [2.0]]
    """
    if not (0 <= gamma <= 1 and ridge >= 0 and max_iterations >= 1 and n_actions >= 1):
        raise InputError(
            "lspi needs 0 <= gamma <= 1, ridge >= 0, max_iterations and n_actions >= 1"
        )
    before = np.asarray(features)
    if before.ndim != 2 or 0 in before.shape:
        raise InputError(f"features must have the shape (steps, features), not {before.shape}")
    n, k = before.shape
    after = _shaped("next_features", next_features, (n, k))
    sparse = before.dtype == after.dtype == bool
    continues = ~_shaped("terminated", terminated, (n,)).astype(bool)
    allowed = np.ones((n, n_actions), bool)
    if next_legal is not None:
        allowed = np.ascontiguousarray(_shaped("next_legal", next_legal, allowed.shape), bool)
        if len(stuck := np.flatnonzero(continues & ~allowed.any(axis=1))):
            raise InputError(f"next_legal allows no action after step {stuck[0]}")
    first = np.full(n, NONE, np.int16)
    if next_actions is not None:
        first = _indices("next_actions", next_actions, n, n_actions).astype(np.int16)
    paid = _finite("rewards", _shaped("rewards", rewards, (n,)))
    taken, place = _indices("actions", actions, n, n_actions), np.arange(n)
    steps = Steps(place, place, taken, first, paid, continues, np.ones(n))
    rows = _rows("features", before, sparse), _rows("next_features", after, sparse)
    batches = [Batch(*rows, allowed, steps)]
    problem = Problem(batches, n_actions, float(gamma), ridge * np.eye(k), tie_tolerance(paid))
    return deque(lspi_iterates(problem, max_iterations), maxlen=1)[0]


def _shaped(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = np.asarray(given)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, not {array.shape}")
    return array


def _finite(name: str, array: Array) -> Array:
    array = np.ascontiguousarray(array, np.float64)
    # The dot product is the quick test, but huge numbers fail it too.
    if not math.isfinite(np.vdot(array, array)) and not np.isfinite(array).all():
        raise InputError(f"{name} is not finite at step {np.argwhere(~np.isfinite(array))[0, 0]}")
    return array


def _indices(name: str, given: ArrayLike, n: int, count: int) -> Array:
    array = _shaped(name, given, (n,))
    whole = array.dtype.kind in "biu" or (array.dtype.kind == "f" and (array % 1 == 0).all())
    if not whole or array.min() < 0 or array.max() >= count:
        raise InputError(f"{name} must be whole numbers from 0 to {count - 1}")
    return np.ascontiguousarray(array, np.int64)


def _rows(name: str, matrix: Array, sparse: bool) -> Rows:
    if not sparse:
        return DenseRows(_finite(name, matrix))
    flags, k = np.ascontiguousarray(matrix).view(np.uint8), matrix.shape[1]
    slots = np.empty((len(flags), _most_flags(flags)), np.int32)
    _list_flags(flags, np.empty(k + 1, np.int32), slots)
    return SparseRows(slots, k)


@kernel
def _most_flags(flags: Array) -> int:
    most = 0
    for row in range(len(flags)):
        count = 0
        for column in range(flags.shape[1]):
            count += flags[row, column]
        most = max(most, count)
    return most


@kernel
def _list_flags(flags: Array, found: Array, slots: Array) -> None:
    for row in range(len(flags)):
        count = unsigned(0)
        for column in range(flags.shape[1]):
            # Every column is written and only a set one is kept, which needs no branch.
            found[count] = column
            count += unsigned(flags[row, column])
        for slot in range(slots.shape[1]):
            slots[row, slot] = found[slot] if slot < count else NONE
