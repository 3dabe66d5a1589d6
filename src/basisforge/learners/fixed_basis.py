"""A solver on features that are not learned."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from basisforge.domains.simulator import Simulator
from basisforge.features.bases import (
    grid_radial_basis,
    polynomial,
    spread_radial_basis,
    table_inputs,
)
from basisforge.features.indicators import Indicators
from basisforge.features.maps import FeatureMap
from basisforge.features.primitives import primitive_features
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import Count, NonNegative, Positive
from basisforge.learners.base import Learner
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.recipes import Design, Solver
from basisforge.transitions.data import Transitions


class FixedBasis(Learner):
    """The learner `lspi`: a solver on features that are not learned.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> basisforge.FixedBasis(basis="polynomial", degree=1).fit(log).weights.shape
        (3, 6)
    """

    name: ClassVar[str] = "lspi"
    unused: ClassVar[tuple[str, ...]] = ("scorer",)
    paper: ClassVar[Mapping[str, Any]] = {"iterations": 5}

    solver: Solver = "lspi"
    """Least-squares policy iteration, or fitted Q iteration with clipped targets."""
    basis: Literal["primitives", "rbf", "indicators", "polynomial"] = "primitives"
    """Buckets and categories; radial basis functions; a table of states; or products of columns."""
    ridge_per_step: NonNegative = 0
    """Added to `ridge` for each step of the sample, so that it keeps its weight as that grows."""
    buckets: Count = 10
    """For primitives: buckets for each number that has no cut points of its own."""
    degree: Annotated[Count, Field(le=5)] = 2
    """For a polynomial: its degree."""
    bumps: Annotated[Count, Field(le=2000)] = 100
    """For `rbf`: how many centres to spread over the data."""
    grid: list[Annotated[list[float], Field(min_length=1)]] | None = None
    """For `rbf`: each column's coordinates of a grid of centres, in place of `bumps`."""
    width: Positive = 1.0
    """For `rbf`: σ, in the columns' units with a `grid`, and else relative to the data's spread."""

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        ridge = self.ridge + self.ridge_per_step * transitions.total_steps
        features = self._features(transitions)
        design = Design(features, ridge * np.eye(features.k))
        return self.solve(self.training(transitions, simulator), design)

    def _features(self, transitions: Transitions) -> FeatureMap:
        if self.basis == "primitives":
            return primitive_features(transitions, self.buckets)
        if self.basis == "indicators":
            return Indicators.of(transitions)
        if self.basis == "polynomial":
            return polynomial(table_inputs(transitions), self.degree)
        if self.grid:
            return grid_radial_basis(transitions, self.grid, self.width)
        inputs, rng = table_inputs(transitions), stream(self.seed, "centres")
        return spread_radial_basis(transitions, inputs, self.bumps, self.width, rng)
