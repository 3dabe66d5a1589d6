"""A sample and a discount, made ready for the solvers."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import FeatureMap
from basisforge.foundation.arrays import Array, distinct_rows
from basisforge.policy.linear import Policy
from basisforge.solvers.fitted_q import fitted_q_iterates
from basisforge.solvers.least_squares import lspi_iterates
from basisforge.solvers.samples import Batch, Problem, Solution, Steps, return_bounds, tie_tolerance
from basisforge.transitions.data import Transitions

Solver = Literal["fitted-q", "lspi"]


class Training:
    def __init__(self, transitions: Transitions, gamma: float) -> None:
        self.transitions, self.schema, self.gamma = transitions, transitions.schema, gamma
        self.tolerance = tie_tolerance(transitions.rewards)
        self.bounds = return_bounds(transitions, gamma)

    @cached_property
    def reach(self) -> int:
        """How many backups carry a reward as far as it matters."""
        longest = int(np.bincount(self.transitions.episode).max())
        return max(10, longest if self.gamma == 1 else math.ceil(2 / (1 - self.gamma)))

    @cached_property
    def allowed(self) -> Array:
        legal, shape = (
            self.transitions.legal,
            (len(self.transitions.observations), len(self.schema.actions)),
        )
        return np.ones(shape, bool) if legal is None else legal

    def batches(self, features: FeatureMap) -> Iterable[Batch]:
        if isinstance(features, LogicalFeatures):
            return [self.merged(features)]
        rows = features.rows(self.transitions.observations)
        return [Batch(rows, rows, self.allowed, Steps.of(self.transitions))]

    def merged(self, features: LogicalFeatures) -> Batch:
        """Return one batch in which what the features cannot tell apart stands once."""
        rows = features.rows(self.transitions.observations)
        first, group = distinct_rows(rows.slots, self.allowed)
        rows = rows._replace(slots=rows.slots[first])
        return Batch(rows, rows, self.allowed[first], Steps.of(self.transitions).merged(group))

    def policy(self, features: FeatureMap, weights: Array) -> Policy:
        return Policy(self.schema, features, weights, self.gamma, self.tolerance)


class Recipe(NamedTuple):
    """A way to find weights for any features."""

    training: Training
    solver: Solver
    iterations: int | None
    penalty: Array  # its leading (k, k) block serves k features

    def iterates(self, batches: Iterable[Batch], k: int) -> Iterator[Solution]:
        """Yield the solver's intermediate solutions, and last its final one."""
        data = self.training
        rest = data.gamma, self.penalty[:k, :k], data.tolerance, data.bounds
        problem = Problem(batches, len(data.schema.actions), *rest)
        if self.solver == "lspi":
            return lspi_iterates(problem, self.iterations or 20)
        return fitted_q_iterates(problem, self.iterations or data.reach)
