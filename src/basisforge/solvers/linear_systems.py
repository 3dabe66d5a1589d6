"""Solving some of a square system's equations for the same unknowns, with the others at zero."""

import numpy as np
from scipy.linalg.lapack import dgesv

from basisforge.features.rows import add_scaled, dot
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel, unsigned
from basisforge.foundation.errors import InputError

# Up to this size, skipping zeros is quicker. With LAPACK, MHPI on the pendulum takes 27% longer.
_SMALL = 160
# A pivot stays on the diagonal unless an entry below is this many times as large.
_PIVOT_RATIO = 10.0


def solved(matrix: Array, target: Array) -> Array:
    """Solve with LAPACK, which may overwrite the matrix."""
    *_, solution, singular = dgesv(matrix, target, overwrite_a=True)
    return _checked(solution, singular)


def solved_in_part(matrix: Array, target: Array, kept: Array, sparse: bool) -> Array:
    """Return the `kept` unknowns. A `sparse` system is quickest with its emptiest rows first."""
    if sparse and len(kept) <= _SMALL:
        system, solution = np.empty((len(kept), len(kept) + 1)), np.empty(len(kept))
        _gather(matrix, kept, system)
        system[:, -1] = target[kept]
        _eliminate(system, solution)
        return _checked(solution, False)
    _gather(matrix, kept, system := np.empty((len(kept), len(kept)), order="F"))
    return solved(system, target[kept])


def _checked(solution: Array, singular: bool) -> Array:
    if singular or not np.isfinite(solution).all():
        raise InputError("LSPI's system is singular: use a larger `ridge`")
    return solution


@kernel
def _gather(matrix: Array, kept: Array, out: Array) -> None:
    for i in range(len(kept)):
        for j in range(len(kept)):
            out[i, j] = matrix[unsigned(kept[i]), unsigned(kept[j])]


@kernel
def _eliminate(system: Array, solution: Array) -> None:
    """Run Gaussian elimination with threshold pivoting, on rows that end in their target."""
    size = len(system)
    for j in range(size):
        pivot, bar = j, _PIVOT_RATIO * abs(system[j, j])
        for i in range(j + 1, size):
            if abs(system[unsigned(i), j]) > bar:
                pivot, bar = i, abs(system[i, j])
        if pivot != j:
            for column in range(j, size + 1):
                system[j, column], system[pivot, column] = system[pivot, column], system[j, column]
        inverse = 1 / system[j, j]
        for i in range(j + 1, size):
            if system[unsigned(i), j] != 0:
                add_scaled(-system[i, j] * inverse, system[j, j + 1 :], system[i, j + 1 :])
    for j in range(size - 1, -1, -1):
        known = dot(system[j, j + 1 : size], solution[j + 1 :])
        solution[j] = (system[j, size] - known) / system[j, j]
