"""Which solver to run on which features, and under which penalties."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from basisforge.features.maps import FeatureMap
from basisforge.foundation.arrays import Array
from basisforge.solvers.fitted_q import fitted_q_iterates
from basisforge.solvers.least_squares import lspi_iterates
from basisforge.solvers.problem import Batch, Problem, Solution
from basisforge.solvers.training import Training

Solver = Literal["fitted-q", "lspi"]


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
