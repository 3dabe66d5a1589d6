"""The two rules by which anything is chosen. Both pair the terms of the same episodes."""

from collections.abc import Sequence

import numpy as np

from basisforge.foundation.arrays import Array

ABOUT_AS_GOOD = 1.0  # standard errors: the rule of Breiman, Friedman, Olshen and Stone (1984)
CLEARLY = 2.0  # standard errors, as in a verdict's 95% interval


def standard_error(terms: Array) -> Array:
    """Return that of the mean along the last axis."""
    return terms.std(axis=-1) / terms.shape[-1] ** 0.5


def simplest(
    scores: Sequence[Array] | Array,
    errors: float = ABOUT_AS_GOOD,
    extra_errors: Array | None = None,
) -> int:
    """Return the first place whose mean is within so many standard errors of the best.

    `extra_errors` are for each mean, and are what its terms' scatter does not show.
    """
    best = int(np.mean(scores, axis=1).argmax())
    gaps = scores[best] - np.array(scores)
    error = standard_error(gaps)
    if extra_errors is not None:
        error = np.hypot(error, np.hypot(extra_errors, extra_errors[best]))
    rounding = 1e-12 * np.abs(scores[best]).max()
    return int(np.argmax(gaps.mean(axis=1) <= errors * error + rounding))


def is_clear(lead: Array, margin: float = 0.0) -> bool:
    """Say whether the terms of a lead are clearly above a margin."""
    return bool(lead.mean() > CLEARLY * standard_error(lead) + margin)
