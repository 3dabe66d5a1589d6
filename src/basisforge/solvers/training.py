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
from basisforge.policy.support import Support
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
    def __init__(
        self, transitions: Transitions, gamma: float, support: Support | None = None
    ) -> None:
        self.transitions, self.schema = transitions, transitions.schema
        self.gamma, self.support = gamma, support
        self.tolerance = tie_tolerance(transitions.rewards)
        self.bounds = return_bounds(transitions, gamma)

    @cached_property
    def reach(self) -> int:
        """How many backups carry a reward as far as it matters."""
        longest = int(np.bincount(self.transitions.episode).max())
        return max(10, longest if self.gamma == 1 else math.ceil(2 / (1 - self.gamma)))

    @cached_property
    def allowed(self) -> Array:
        data = self.transitions
        return (
            self.support.allowed(data.observations, data.allowed())
            if self.support
            else data.allowed()
        )

    @cached_property
    def distinct(self) -> tuple[Array, Array, Steps]:
        """Each distinct observation's first row, each row's number, and the steps between them."""
        seen = self.transitions.observations
        first, group = distinct_rows(
            seen.index if isinstance(seen, FrameStack) else seen, self.allowed
        )
        return first, group, Steps.of(self.transitions).merged(group)

    def batches(self, features: FeatureMap) -> Iterable[Batch]:
        return [self.batch(features)]

    def batch(self, features: FeatureMap) -> Batch:
        first, _, steps = self.distinct
        rows = features.rows(take(self.transitions.observations, first))
        return Batch(rows, rows, self.allowed[first], steps)

    def merged(self, features: LogicalFeatures) -> Batch:
        """Return one batch in which what the features cannot tell apart stands once."""
        rows = features.rows(self.transitions.observations)
        first, group = distinct_rows(rows.slots, self.allowed)
        rows = rows._replace(slots=rows.slots[first])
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
        return Policy(self.schema, features, weights, self.gamma, self.tolerance, self.support)


class Recipe(NamedTuple):
    """A way to find weights for any features."""

    training: Training
    solver: Solver
    iterations: int | None
    penalty: Array  # its leading (k, k) block serves k features
    subspace: Array | None = None
    common_penalty: Array | None = None

    def problem(self, batches: Iterable[Batch], k: int) -> Problem:
        data, block = self.training, (slice(k),) * self.penalty.ndim
        common = None if self.common_penalty is None else self.common_penalty[block]
        rest = data.gamma, self.penalty[block], data.tolerance, data.bounds, self.subspace, common
        return Problem(batches, len(data.schema.actions), *rest)

    def iterates(self, batches: Iterable[Batch], k: int) -> Iterator[Solution]:
        """Yield the solver's intermediate solutions, and last its final one."""
        if self.solver == "lspi":
            return lspi_iterates(self.problem(batches, k), self.iterations or 20)
        return fitted_q_iterates(self.problem(batches, k), self.iterations or self.training.reach)


class Design(NamedTuple):
    """Features, with what holds their weights in."""

    features: FeatureMap
    penalty: Array | None = None  # by default, the learner's ridge
    subspace: Array | None = None
    common_penalty: Array | None = None

    def recipe(
        self,
        training: Training,
        solver: Solver = "fitted-q",
        iterations: int | None = None,
        ridge: float = 1.0,
    ) -> Recipe:
        penalty = ridge * np.eye(self.features.k) if self.penalty is None else self.penalty
        return Recipe(training, solver, iterations, penalty, self.subspace, self.common_penalty)
