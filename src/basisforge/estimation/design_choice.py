"""Choosing a basis by how well it predicts held-out steps."""

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.features.rows import action_values
from basisforge.features.screening import screened_inputs
from basisforge.foundation.arrays import Array
from basisforge.solvers.designs import (
    pixel_design,
    pooled,
    quadratic_design,
    radial_design,
    table_design,
)
from basisforge.solvers.recipes import Design
from basisforge.solvers.regression import regression
from basisforge.solvers.training import Training


def evaluation_design(training: Training, targets: Array, rng: np.random.Generator) -> Design:
    """Return the basis that best predicts these one-step targets on held-out episodes."""
    data = training.transitions
    if data.schema.image:
        return pixel_design(training, rng)
    inputs = screened_inputs(data)
    designs = [
        *(
            radial_design(training, inputs, width, ridge, rng)
            for width, ridge in ((1, 1e-3), (0.4, 0.03), (0.7, 3))
        ),
        *(quadratic_design(inputs, ridge) for ridge in (1, 30)),
        *(table_design(training, ridge) for ridge in (0.3, 10)),
        pooled(DenseFeatures(inputs), 300),
    ]
    usable = list(filter(None, designs))
    return usable[held_out_errors(training, usable, targets, rng).sum(axis=1).argmin()]


def held_out_errors(
    training: Training, designs: list[Design], targets: Array, rng: np.random.Generator
) -> Array:
    """Return (designs, held-out steps) squared errors of a regression on the other steps."""
    data, errors = training.transitions, []
    held_out = data.folds(4, rng) == 0
    state = training.distinct[1][data.state]
    counts = training.steps.counts
    steps = training.steps._replace(state=state, counts=counts * ~held_out + 1e-9)
    for design in designs:
        batch = training.batch(design.features)._replace(steps=steps)
        problem = design.recipe(training).problem([batch], design.features.k)
        weights = regression(problem)(batch.project(targets)[:, :, None])[:, :, 0]
        guesses = action_values(batch.rows, weights).clip(*training.bounds)
        errors.append((counts * (guesses[state, data.actions] - targets) ** 2)[held_out])
    return np.array(errors)
