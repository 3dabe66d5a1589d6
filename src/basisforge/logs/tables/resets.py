"""What an environment that resets itself leaves in a log, at the end of each episode."""

import numpy as np

from basisforge.foundation.arrays import Array

_FAR, _MOST, _ENOUGH = 2.0, 0.9, 5


def automatic_resets(
    observations: Array, following: Array | None, leads_on: Array, rewards: Array, ends: Array
) -> tuple[Array, Array]:
    """Flag the rows that only reset, and the last steps whose next observation is a new start.

    Gymnasium's vector environments reset in a step of its own, which pays nothing. Others reset
    within the last step. Either way an end leads on to the following row, and one step jumps.
    """
    nothing, last = np.zeros(len(ends), bool), np.flatnonzero(ends[:-2])
    if not len(last) or leads_on[last].mean() < _MOST or ends[last + 1].mean() > 1 - _MOST:
        return nothing, nothing
    unpaid = (rewards[last + 1] == 0).all() and not ends[last + 1].any()
    if following is None and (not unpaid or len(last) < _ENOUGH):
        return nothing, nothing
    after = np.roll(observations, -1, axis=0) if following is None else following
    changes = np.nan_to_num(np.abs(after - observations))
    jumps = (changes / changes.mean(axis=0).clip(1e-300)).sum(axis=1)
    at_end, after_end = jumps[last].mean(), jumps[last + 1].mean()
    if unpaid and after_end > _FAR * at_end:
        return np.r_[False, ends[:-1]], nothing
    crossing = following is not None and at_end > _FAR * after_end
    return nothing, ends & leads_on & crossing
