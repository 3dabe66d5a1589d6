"""The greedy choice, shared by solvers, rollouts and `act`."""

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import inlined, kernel

# Values closer than this share of the largest reward count as tied, so rounding decides nothing.
TIE = 1e-9
_BARRED = 1e300


@inlined
def best_action(values: Array, allowed: Array, tolerance: float) -> int:
    """Return the allowed action of highest value, the lowest one among ties."""
    best, highest = 0, -np.inf
    for action in range(len(values)):
        # Arithmetic in place of a branch, which would be mispredicted half of the time.
        value = values[action] - _BARRED * (not allowed[action])
        better = value > highest + tolerance
        best += better * (action - best)
        highest = max(highest, value - _BARRED * (not better))
    return best


def best_actions(values: Array, allowed: Array, tolerance: float) -> Array:
    actions = np.empty(len(values), np.int64)
    _best_actions(values, allowed, tolerance, actions)
    return actions


@kernel
def _best_actions(values: Array, allowed: Array, tolerance: float, actions: Array) -> None:
    for row in range(len(values)):
        actions[row] = best_action(values[row], allowed[row], tolerance)
