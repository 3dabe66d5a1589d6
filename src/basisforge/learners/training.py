"""A sample and a discount, made ready for the solvers."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from basisforge.features.indicators import Indicators
from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import FeatureMap
from basisforge.features.rows import Rows
from basisforge.foundation.arrays import Array, distinct_rows
from basisforge.policy.linear import Policy
from basisforge.solvers.fitted_q import fitted_q_iterates
from basisforge.solvers.least_squares import lspi_iterates
from basisforge.solvers.samples import (
    Batch,
    Problem,
    Solution,
    Steps,
    greedy_targets,
    return_bounds,
    tie_tolerance,
)
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack, take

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
        return self.transitions.allowed()

    def batches(self, features: FeatureMap) -> Iterable[Batch]:
        observations = self.transitions.observations
        if isinstance(features, LogicalFeatures | Indicators):
            return [self.merged(features)]
        if isinstance(observations, FrameStack):
            first, group = distinct_rows(observations.index, self.allowed)
            return [self._grouped(features.rows(take(observations, first)), first, group)]
        rows = features.rows(observations)
        return [Batch(rows, rows, self.allowed, Steps.of(self.transitions))]

    def merged(self, features: LogicalFeatures | Indicators) -> Batch:
        """Return one batch in which what the features cannot tell apart stands once."""
        rows = features.rows(self.transitions.observations)
        first, group = distinct_rows(rows.slots, self.allowed)
        return self._grouped(rows._replace(slots=rows.slots[first]), first, group)

    def _grouped(self, rows: Rows, first: Array, group: Array) -> Batch:
        return Batch(rows, rows, self.allowed[first], Steps.of(self.transitions).merged(group))

    def targets(self, values: Array) -> Array:
        """Return each step's reward and clipped greedy next value, given (rows, actions) values."""
        return greedy_targets(
            values, self.allowed, Steps.of(self.transitions), self.gamma, self.bounds
        )

    def td_errors(self, policy: Policy) -> Array:
        data, values = self.transitions, policy.values(self.transitions.observations)
        return self.targets(values) - values[data.state, data.actions]

    def policy(self, features: FeatureMap, weights: Array) -> Policy:
        return Policy(self.schema, features, weights, self.gamma, self.tolerance)


class Recipe(NamedTuple):
    """A way to find weights for any features."""

    training: Training
    solver: Solver
    iterations: int | None
    penalty: Array  # its leading (k, k) block serves k features
    subspace: Array | None = None
    common_penalty: Array | None = None

    def iterates(self, batches: Iterable[Batch], k: int) -> Iterator[Solution]:
        """Yield the solver's intermediate solutions, and last its final one."""
        data = self.training
        rest = data.gamma, self.penalty[:k, :k], data.tolerance, data.bounds, self.subspace
        common = None if self.common_penalty is None else self.common_penalty[:k, :k]
        problem = Problem(batches, len(data.schema.actions), *rest, common)
        if self.solver == "lspi":
            return lspi_iterates(problem, self.iterations or 20)
        return fitted_q_iterates(problem, self.iterations or data.reach)


class Design(NamedTuple):
    """Features, with what holds their weights in."""

    features: FeatureMap
    penalty: Array | None = None  # by default, the learner's ridge
    subspace: Array | None = None
    common_penalty: Array | None = None
