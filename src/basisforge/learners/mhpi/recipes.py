"""The solver settings that a chain moves between."""

import itertools
from typing import Any

import numpy as np

from basisforge.estimation.design_choice import held_out_errors
from basisforge.features.logical import LogicalFeatures
from basisforge.features.primitives import roughness
from basisforge.foundation.seeds import stream
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.learners.scorers.comparison import Comparison
from basisforge.solvers.designs import bucket_design
from basisforge.solvers.recipes import Recipe, Solver
from basisforge.solvers.training import Training

_SMOOTHINGS, _MODEL_SMOOTHINGS = (1.0, 10.0), (3.0, 30.0)
_LOG_SMOOTHINGS = (3.0, 30.0, 300.0, 3000.0)
_LSPI_ITERATIONS, _LSPI_UNKNOWNS = 5, 1500

Recipes = dict[tuple[Solver, float, float], Recipe]  # by solver, discount and smoothing


def chain_recipes(
    settings: MHPISettings, comparison: Comparison, primitives: LogicalFeatures
) -> Recipes:
    """Return a recipe for each solver, discount and smoothing that the settings leave open."""
    training, rules = comparison.training, settings.max_rules
    solvers: list[Solver] = [settings.solver or "fitted-q"]
    small = primitives.k * len(training.schema.actions) <= _LSPI_UNKNOWNS
    if not settings.solver and small and comparison.rollouts:
        solvers.append("lspi")
    trainings, short = [training], settings.short_discount
    if comparison.simulated and short is not None and short < training.gamma:
        trainings.append(Training(training.transitions, short, training.support))
    rough = np.pad(roughness(primitives, training.schema), (0, rules))
    recipes: Recipes = {}
    for smoothing in _smoothings(settings, comparison, primitives):
        own: Any = settings.ridge * np.eye(len(rough)) + smoothing * rough
        common = None
        if not comparison.simulated and smoothing:
            # With no simulator to check them, the actions pool their data.
            design = bucket_design(training, primitives, smoothing, rules)
            own, common = design.penalty, design.common_penalty
        for solver, data in itertools.product(solvers, trainings):
            iterations = settings.iterations or (_LSPI_ITERATIONS if solver == "lspi" else None)
            recipes[solver, data.gamma, smoothing] = Recipe(
                data, solver, iterations, own, None, common
            )
    return recipes


def _smoothings(
    settings: MHPISettings, comparison: Comparison, primitives: LogicalFeatures
) -> tuple[float, ...]:
    training = comparison.training
    if settings.smoothing is not None:
        return (settings.smoothing,)
    if comparison.simulated:
        return _SMOOTHINGS if any(c.kind == "number" for c in training.schema.columns) else (0.0,)
    if comparison.rollouts:
        return _MODEL_SMOOTHINGS
    # Scores from a log are too noisy to tune a penalty by, so held-out prediction does it.
    designs = [bucket_design(training, primitives, smoothing) for smoothing in _LOG_SMOOTHINGS]
    *_, pilot = designs[1].recipe(training).iterates([training.merged(primitives)], primitives.k)
    targets = training.targets(
        training.policy(primitives, pilot.weights).values(training.transitions.observations)
    )
    errors = held_out_errors(training, designs, targets, stream(settings.seed, "folds"))
    return (_LOG_SMOOTHINGS[errors.sum(axis=1).argmin()],)
