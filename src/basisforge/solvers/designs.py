"""A menu of fixed bases for a table, each with penalties that suit it."""

import math

import numpy as np

from basisforge.features.bases import polynomial, spread_radial_basis
from basisforge.features.dense import DenseFeatures
from basisforge.features.indicators import Indicators
from basisforge.features.layers import Inputs
from basisforge.features.logical import LogicalFeatures
from basisforge.features.primitives import MAX_FEATURES, roughness
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training

_MOST_TERMS, _CENTRES = 400, 100


def pooled(features: DenseFeatures, ridge: float) -> Design:
    """Hold each action's weights near those that all actions share, and leave constants free."""
    weights = np.r_[1e-3, np.ones(features.k - 1)]
    return Design(features, np.diag(ridge * weights), None, np.diag(ridge / 10 * weights))


def suits_a_table(situations: int, steps: int) -> bool:
    return situations < min(MAX_FEATURES, steps / 3)


def table_design(training: Training, ridge: float) -> Design | None:
    """Return a table of values, if observations repeat enough for one."""
    if not suits_a_table(len(np.unique(training.distinct[2].state)), len(training.transitions)):
        return None
    if not (features := Indicators.of(training.transitions)).learned:
        return None
    return Design(features, np.full(features.k, ridge), None, np.full(features.k, ridge / 3))


def quadratic_design(inputs: Inputs, ridge: float) -> Design | None:
    fits = math.comb(inputs.width + 1, 2) <= _MOST_TERMS * 1.1
    return pooled(polynomial(inputs, 2), ridge) if fits else None


def radial_design(
    training: Training,
    inputs: Inputs,
    width: float,
    ridge: float,
    rng: np.random.Generator,
    most: int = _CENTRES,
) -> Design:
    count = int(np.clip(len(training.transitions) // 20, 5, most))
    return pooled(spread_radial_basis(training.transitions, inputs, count, width, rng), ridge)


def bucket_design(
    training: Training, primitives: LogicalFeatures, smoothing: float, rules: int = 0
) -> Design:
    """Return penalties for the primitives, with room for so many rules after them."""
    rough = np.pad(roughness(primitives, training.schema), (0, rules))
    own = smoothing * (rough + 0.1 * np.eye(len(rough)))
    return Design(primitives, own, None, own / 10)


def pixel_design(training: Training, rng: np.random.Generator) -> Design:
    """Return random projections of the pixels, for images."""
    matrix = rng.standard_normal((1, _CENTRES, training.schema.width), np.float32) / _CENTRES**0.5
    return Design(DenseFeatures(None, matrix), np.eye(_CENTRES), None, np.eye(_CENTRES) / 10)
