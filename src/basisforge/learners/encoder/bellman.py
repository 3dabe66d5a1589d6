"""The Bellman objective: a few linear codes, trained so that a small network predicts values."""

from typing import Literal

import numpy as np

from basisforge.features.bases import polynomial, spread_radial_basis, table_inputs
from basisforge.features.conjunctions import conjunctions
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import LABEL
from basisforge.foundation.errors import InputError
from basisforge.learners.encoder.components import Components
from basisforge.learners.encoder.spectrum import truncated_spectrum
from basisforge.solvers.neural_fitted_q import NeuralFittedQ, Targets
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take

CODES = 16
_COMPONENTS, _WHITENING, _VARIANCE = 100, -0.25, 100  # of each part; halfway; in all
_ROWS, _CENTRES, _MOST_PAIRED = 5_000, 300, 45

Objective = Literal["bellman", "pca", "random"]


def coded_network(
    sample: Transitions,
    objective: Objective,
    lift: str | None,
    k: int,
    gamma: float,
    targets: Targets,
    rng: np.random.Generator,
) -> NeuralFittedQ:
    """With `pca` or `random` the codes are fixed, and only the network learns."""
    lifted = _lifted(sample, lift, rng)
    k = min(k, lifted.k)
    if objective != "bellman":
        lifted = fixed_codes(lifted, sample, objective, k, rng)
    return NeuralFittedQ(sample, gamma, targets, rng, lifted, k)


def _lifted(sample: Transitions, lift: str | None, rng: np.random.Generator) -> DenseFeatures:
    if not sample.schema.image:
        return _lifted_table(sample, lift, rng)
    if lift == "kernel":
        raise InputError("for images, `lift: kernel` goes with `products` and no `objective`")
    # A built-in domain's camera feeds a policy that starts with a linear layer.
    pairs = None if lift == "none" or sample.true_schema else conjunctions(sample)
    if pairs is None and lift == "conjunctions":
        raise InputError("`lift: conjunctions` needs small screens with a few lit pixels")
    if pairs is not None:
        return DenseFeatures(pairs)
    return Components.of(sample, _COMPONENTS, rng).scaled(_WHITENING, _VARIANCE).features()


def _lifted_table(sample: Transitions, lift: str | None, rng: np.random.Generator) -> DenseFeatures:
    """A table that is mostly labels, such as a board, gets their pairs unless they are too many."""
    inputs = table_inputs(sample)
    if lift == "kernel":
        return spread_radial_basis(sample, inputs, _CENTRES, 0.5, rng)
    labelled = np.mean(inputs.kind == LABEL) > 0.5 and inputs.width <= _MOST_PAIRED
    if lift == "conjunctions" or (lift is None and labelled):
        return polynomial(inputs, 2)
    return DenseFeatures(inputs)


def fixed_codes(
    lifted: DenseFeatures, sample: Transitions, kind: str, k: int, rng: np.random.Generator
) -> DenseFeatures:
    """Return k principal components of some features, or random projections, with variance 1."""
    rows = lifted.rows(take(sample.observations, rng.permutation(sample.state)[:_ROWS])).dense()
    rows = rows - rows.mean(axis=0)
    directions = rng.normal(size=(lifted.k, k))
    if kind == "pca":
        directions = truncated_spectrum(lambda w: rows.T @ (rows @ w), lifted.k, k, rng).directions
    return lifted.projected((directions / (rows @ directions).std(axis=0).clip(1e-9)).T)
