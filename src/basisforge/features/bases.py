"""Fixed dense bases, fitted only to the spread of the data."""

import itertools
from collections.abc import Sequence

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.features.inputs import standardised_inputs
from basisforge.features.layers import NUMBER, Inputs, Products, RadialBasis, apply_layer
from basisforge.features.primitives import check_size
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


def grid_radial_basis(
    transitions: Transitions, marks: Sequence[Sequence[float]], width: float
) -> DenseFeatures:
    """Return a constant and a bump at each grid point, in the columns' own units."""
    inputs = table_inputs(transitions, scaled=False)
    if len(marks) != inputs.width - 1:
        raise InputError(f"`grid` needs a list for each of {inputs.width - 1} numeric columns")
    check_size(int(np.prod([len(axis) for axis in marks], dtype=float)))
    centres = np.array(list(itertools.product([1.0], *marks)))
    return DenseFeatures(
        inputs, None, RadialBasis.arranged(centres, np.full(inputs.width, 0.5 / width**2), 1)
    )


def spread_radial_basis(
    transitions: Transitions, inputs: Inputs, count: int, width: float, rng: np.random.Generator
) -> DenseFeatures:
    """Return the inputs and bumps that cover the data, `width` times as wide as its spread."""
    from sklearn.cluster import kmeans_plusplus  # a second's import, so only here

    steps = np.sort(rng.permutation(len(transitions))[:_CENTRE_ROWS])
    points = apply_layer(inputs, transitions.observations[transitions.state[steps]])
    seeds = kmeans_plusplus(
        points, min(count, len(points)), random_state=rng.integers(2**32), n_local_trials=1
    )[0]
    centres = averaged_centres(seeds, points, transitions.units[steps], transitions.min_episodes)
    sharpness = np.full(inputs.width, 0.5 / width**2 / (points.var(axis=0).sum() or 1))
    return DenseFeatures(
        inputs, None, RadialBasis.arranged(np.unique(centres, axis=0), sharpness, inputs.width)
    )


def averaged_centres(seeds: Array, points: Array, episode: Array, least: int) -> Array:
    """Move each seed to the mean of the nearest points of `least` episodes (microaggregation)."""
    if least == 1 or len(np.unique(episode)) < least:
        return seeds if least == 1 else seeds[:0]
    distances = (points**2).sum(axis=1) - 2 * seeds @ points.T
    _, firsts, own = np.unique(episode, return_index=True, return_inverse=True)
    nearest = np.minimum.reduceat(distances, firsts, axis=1)
    nearest[nearest > np.partition(nearest, least - 1)[:, least - 1 : least]] = np.nan
    chosen = distances == nearest[:, own]
    return chosen @ points / chosen.sum(axis=1, keepdims=True)
