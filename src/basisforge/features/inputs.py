"""Choosing how a table's columns become numbers."""

from collections.abc import Sequence

import numpy as np

from basisforge.features.layers import CONSTANT, LABEL, MISSING, NUMBER, Inputs
from basisforge.features.primitives import check_size, sampled_observations
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Column

# Beyond this many standard deviations a number is an outlier, and moves the values no further.
_LIMIT = 6.0


def standardised_inputs(transitions: Transitions, scaled: bool = True) -> Inputs | None:
    """Return inputs that do not depend on the columns' units, or None for images."""
    if transitions.schema.image:
        return None
    inputs = inputs_for(transitions.schema.columns, sampled_observations(transitions), scaled)
    check_size(inputs.width)
    return inputs


def inputs_for(known: Sequence[Column], seen: np.ndarray, scaled: bool = True) -> Inputs:
    entries = [(CONSTANT, 0, 0.0, 1.0)]
    for place, (column, values) in enumerate(zip(known, seen.T, strict=True)):
        ordered = np.sort(values)
        present = ordered[: ordered.searchsorted(np.nan)]
        if column.kind != "number":
            entries += [
                (LABEL, place, code, 1.0)
                for code in np.unique(present)
                if 0 <= code < (column.common or np.inf)
            ]
        elif not scaled:
            entries.append((NUMBER, place, 0.0, 1.0))
        elif len(present) and present[0] < present[-1]:
            entries.append((NUMBER, place, *_centre_and_scale(present)))
        if len(present) < len(values):
            entries.append((MISSING, place, 0.0, 1.0))
    kind, columns, centre, scale = map(np.array, zip(*entries, strict=True))
    return Inputs(kind, columns, centre, scale, _LIMIT if scaled else np.inf)


def _centre_and_scale(ordered: np.ndarray) -> tuple[float, float]:
    """Return the mean and deviation, with the extremes pulled in so that a typo moves neither."""
    low, high = (ordered[round(share * (len(ordered) - 1))] for share in (0.005, 0.995))
    values = ordered.clip(low, high) if low < high else ordered
    unit = max(-values[0], values[-1])  # squares of huge numbers would overflow
    values = values / unit
    return float(values.mean() * unit), float(values.std() * unit)
