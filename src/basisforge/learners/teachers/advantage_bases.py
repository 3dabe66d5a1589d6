"""The bases to try for an adjusted problem. Only columns that change the best action need be in."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basisforge.estimation.screening import input_scores, standardised
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import MISSING, NUMBER, Inputs, apply_layer
from basisforge.features.primitives import features_for
from basisforge.foundation.arrays import Array
from basisforge.solvers.designs import (
    bucket_design,
    pooled,
    quadratic_design,
    radial_design,
    table_design,
)
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training
from basisforge.transitions.schema import Column

_MOST_INPUTS, _MOST_STEPS, _CENTRES_AN_INPUT, _MOST_CUT = 64, 30_000, 12, 8
_MOST_MIXED = 20  # actions
_LEAVES = 3, 8


class Basis(NamedTuple):
    kind: str
    columns: str  # the strongest `one`, the `clear` ones, or `all`
    setting: float = 0  # its penalty, width or leaves


def advantage_bases(
    problem: Training, inputs: Inputs, rng: np.random.Generator
) -> dict[Basis, Design]:
    """Return the designs, the simplest first. Equal ones are one object."""
    data = problem.transitions
    steps = np.flatnonzero(data.thinning(_MOST_STEPS))
    values = apply_layer(inputs, data.observations[data.state[steps]])
    contrasts = _contrasts(problem, steps, rng)
    scores, bar = input_scores(values, contrasts)
    strongest = 1 + np.argsort(-scores[1:], kind="stable")[:_MOST_INPUTS]
    groups = {"one": strongest[:1], "clear": strongest[: max(1, np.sum(scores > bar))]}
    groups |= {"all": strongest} if inputs.width <= _MOST_INPUTS else {}
    found: dict[Basis, Design | None] = {}
    made: dict[bytes, list[tuple[str, float, Design | None]]] = {}
    for group, places in groups.items():
        own = np.isin(inputs.column, inputs.column[places])
        own[0] = True
        if own.tobytes() not in made:
            made[own.tobytes()] = [
                *_designs(problem, inputs.only(own), values[:, own], contrasts, rng)
            ]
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
    problem: Training, inputs: Inputs, values: Array, contrasts: Array, rng: np.random.Generator
) -> Iterator[tuple[str, float, Design | None]]:
    numbers = np.sum(inputs.kind == NUMBER)
    for ridge in (3, 300):
        yield "linear", ridge, pooled(DenseFeatures(inputs), ridge)
    if 0 < numbers <= _MOST_CUT:
        yield from _steps(problem, inputs, values, contrasts)
    for ridge in (3, 300):
        yield "quadratic", ridge, quadratic_design(inputs, ridge)
    for width in (1, 0.4) if numbers else ():
        centres = min(100, _CENTRES_AN_INPUT * (inputs.width - 1))
        yield "rbf", width, radial_design(problem, inputs, width, 3, rng, centres)


def _steps(
    problem: Training, inputs: Inputs, values: Array, contrasts: Array
) -> Iterator[tuple[str, float, Design]]:
    """Yield buckets of these inputs' columns, cut as by small trees of the contrasts."""
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_leaf_nodes=_LEAVES[-1], min_samples_leaf=20, random_state=0)
    splits = tree.fit(values, contrasts).tree_
    used = np.unique(inputs.column[1:])
    seen = np.zeros((2, problem.schema.width))
    seen[1, inputs.column[inputs.kind == MISSING]] = np.nan
    # With no labels, a column has no features.
    unused = [Column(column.name, "category") for column in problem.schema.columns]
    for leaves in _LEAVES:
        # The tree grows best first, so its first 2n - 1 nodes are the tree of n leaves.
        made = splits.children_right < 2 * leaves - 1
        cuts: dict[int, set[float]] = {place: set() for place in used}
        for place, threshold in zip(splits.feature[made], splits.threshold[made], strict=True):
            if place > 0 and inputs.kind[place] == NUMBER:
                cut = threshold * inputs.scale[place] + inputs.centre[place]
                digits = 2 - int(np.floor(np.log10(inputs.scale[place])))
                cuts[inputs.column[place]].add(round(float(cut), digits))
        columns = unused.copy()
        for place, own in cuts.items():
            columns[place] = replace(problem.schema.columns[place], cuts=tuple(sorted(own)))
        features = features_for(replace(problem.schema, columns=tuple(columns)), seen, 1)
        yield "steps", leaves, bucket_design(problem, features, 1)
