"""Fixed dense bases, fitted only to the spread of the data."""

import itertools
from collections.abc import Sequence

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.features.inputs import standardised_inputs
from basisforge.features.layers import NUMBER, Bumps, Inputs, Products, apply_layer
from basisforge.features.primitives import check_size, sampled_observations
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.transitions.data import Transitions

_CENTRE_ROWS = 2_000


def table_inputs(transitions: Transitions, scaled: bool = True) -> Inputs:
    if (inputs := standardised_inputs(transitions, scaled)) is None:
        raise InputError("this basis needs columns, not images: set `observe: state`")
    return inputs


def polynomial(inputs: Inputs, degree: int) -> DenseFeatures:
    """Return every input, and the products of up to `degree` of them."""
    terms: list[tuple[int, ...]] = [(), *((i,) for i in range(1, inputs.width))]
    for size in range(2, degree + 1):
        for term in itertools.combinations_with_replacement(range(1, inputs.width), size):
            flags = [inputs.column[i] for i in term if inputs.kind[i] != NUMBER]
            # Two flags of one column give a flag again, or nothing.
            if len(set(flags)) == len(flags):
                terms.append(term)
                check_size(len(terms))
    return DenseFeatures(inputs, None, products(terms, np.zeros(inputs.width)))


def products(terms: Sequence[tuple[int, ...]], centre: Array) -> Products:
    degree = max(map(len, terms)) or 1
    return Products(np.array([(*term, *[-1] * (degree - len(term))) for term in terms]), centre)


def grid_bumps(
    transitions: Transitions, marks: Sequence[Sequence[float]], width: float
) -> DenseFeatures:
    """Return a constant and a bump at each grid point, in the columns' own units."""
    inputs = table_inputs(transitions, scaled=False)
    if len(marks) != inputs.width - 1:
        raise InputError(f"`grid` needs a list for each of {inputs.width - 1} numeric columns")
    check_size(int(np.prod([len(axis) for axis in marks], dtype=float)))
    centres = np.array(list(itertools.product([1.0], *marks)))
    return DenseFeatures(
        inputs, None, Bumps.arranged(centres, np.full(inputs.width, 0.5 / width**2), 1)
    )


def spread_bumps(
    transitions: Transitions, inputs: Inputs, count: int, width: float, rng: np.random.Generator
) -> DenseFeatures:
    """Return the inputs and bumps that cover the data, `width` times as wide as its spread."""
    seen = sampled_observations(transitions)
    points = apply_layer(inputs, seen[rng.permutation(len(seen))[:_CENTRE_ROWS]])
    distances, lengths = np.full(len(points), 1e6), (points**2).sum(axis=1)
    centres: list[Array] = []
    # Each centre is drawn in proportion to its squared distance from the others (k-means++).
    while len(centres) < count and distances.max() > 1e-9:
        totals = distances.cumsum()
        place = totals.searchsorted(rng.random() * totals[-1])
        centres.append(points[place])
        distances = np.minimum(
            distances, lengths + lengths[place] - 2 * points @ points[place]
        ).clip(0)
    sharpness = np.full(inputs.width, 0.5 / width**2 / (points.var(axis=0).sum() or 1))
    return DenseFeatures(inputs, None, Bumps.arranged(np.array(centres), sharpness, inputs.width))
