"""The bases to try for an adjusted problem. Only columns that change the best action need be in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basisforge.estimation.screening import input_scores, standardised
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import NUMBER, Inputs, apply_layer
from basisforge.foundation.arrays import Array
from basisforge.solvers.designs import (
    pooled,
    quadratic_design,
    radial_design,
    table_design,
)
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training

_MOST_INPUTS = 64
_MOST_STEPS = 30_000  # that screen the inputs
_CENTRES_AN_INPUT = 12
_MOST_MIXED = 20  # actions


class Basis(NamedTuple):
    kind: str
    columns: str  # the strongest `one`, the `clear` ones, or `all`
    setting: float = 0  # its penalty or width


def advantage_bases(
    problem: Training, inputs: Inputs, rng: np.random.Generator
) -> dict[Basis, Design]:
    """Return the designs, the simplest first. Equal ones are one object."""
    data = problem.transitions
    steps = np.flatnonzero(data.thinning(_MOST_STEPS))
    values = apply_layer(inputs, data.observations[data.state[steps]])
    scores, bar = input_scores(values, _contrasts(problem, steps, rng))
    strongest = 1 + np.argsort(-scores[1:], kind="stable")[:_MOST_INPUTS]
    groups = {"one": strongest[:1], "clear": strongest[: max(1, np.sum(scores > bar))]}
    groups |= {"all": strongest} if inputs.width <= _MOST_INPUTS else {}
    found: dict[Basis, Design | None] = {}
    made: dict[bytes, list[tuple[str, float, Design | None]]] = {}
    for group, places in groups.items():
        own = np.isin(inputs.column, inputs.column[places])
        own[0] = True
        if own.tobytes() not in made:
            made[own.tobytes()] = list(_designs(problem, inputs.only(own), rng))
        found |= {Basis(kind, group, setting): each for kind, setting, each in made[own.tobytes()]}
    if table := table_design(problem, 1):
        for ridge in (3, 30):
            penalty = np.full(table.features.k, float(ridge))
            found[Basis("table", "all", ridge)] = Design(table.features, penalty, None, penalty / 3)
    constant = pooled(DenseFeatures(inputs.only(np.arange(1))), 1)
    allowed = {name: each for name, each in found.items() if each}
    return {Basis("constant", "none"): constant, **allowed}


def _contrasts(problem: Training, steps: Array, rng: np.random.Generator) -> Array:
    """Return each step's return, signed for each action by whether it was taken.

    Many actions are mixed at random into a few, as in SketchBoost (Iosipoi and Vakhrushev, 2022).
    """
    data, count = problem.transitions, len(problem.schema.actions)
    signs = np.eye(count) if count <= _MOST_MIXED else rng.normal(size=(count, _MOST_MIXED))
    returns = (problem.steps.counts * data.rewards)[steps, None]
    return standardised((signs - signs.mean(axis=0))[data.actions[steps]] * returns)


def _designs(
    problem: Training, inputs: Inputs, rng: np.random.Generator
) -> Iterator[tuple[str, float, Design | None]]:
    for ridge in (3, 300):
        yield "linear", ridge, pooled(DenseFeatures(inputs), ridge)
    for ridge in (3, 300):
        yield "quadratic", ridge, quadratic_design(inputs, ridge)
    for width in (1, 0.4) if (inputs.kind == NUMBER).any() else ():
        centres = min(100, _CENTRES_AN_INPUT * (inputs.width - 1))
        yield "rbf", width, radial_design(problem, inputs, width, 3, rng, centres)
