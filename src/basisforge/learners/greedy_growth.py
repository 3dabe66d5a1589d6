"""Baselines that add, one at a time, the feature that best matches the TD error."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from basisforge.domains.simulator import Simulator
from basisforge.features.dense import DenseFeatures
from basisforge.features.primitives import operands, primitive_features
from basisforge.foundation.clock import in_time, time_for
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.progress import progress
from basisforge.foundation.settings import Count
from basisforge.learners.base import Learner
from basisforge.learners.encoder.raw import RawFeatures
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.learners.mhpi.graph import Representation
from basisforge.learners.mhpi.relevance import greedy_path
from basisforge.learners.scorers.choice import choose
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.recipes import Design, Recipe, Solver
from basisforge.transitions.data import Transitions


class GreedyGrowth(Learner):
    """Grows conjunctions, and keeps the fewest that do as well as any on validation episodes."""

    paper: ClassVar[Mapping[str, Any]] = {"iterations": 5}
    adjusts: ClassVar[bool] = True
    nests: ClassVar[bool]  # whether a discovered feature may be part of a later one

    solver: Solver = "lspi"
    """Least-squares policy iteration, or fitted Q iteration with clipped targets."""
    max_features: Annotated[Count, Field(le=1000)] = 50
    """The most features to add."""
    buckets: Count = 10
    """Buckets for each number that has no cut points of its own."""

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        primitives = primitive_features(transitions, self.buckets)
        whole, training, scorers, *_ = self.comparison(
            self.training(transitions, simulator), simulator
        )
        recipes = [
            Recipe(
                training,
                self.solver,
                self.iterations,
                self.ridge * np.eye(primitives.k + self.max_features),
            )
        ]
        # Under a budget no step goes on choosing among one solver's iterations.
        scorer = (lambda _: np.zeros(1)) if scorers.raced else scorers.search
        candidates = Candidates(training, primitives, recipes, scorer, simulator is not None)
        nodes = operands(primitives, transitions.schema, False)
        with time_for("search"):
            path = greedy_path(candidates, nodes, Representation(), self.max_features, self.nests)
        policies = [candidates.policy(candidates[state]) for state in path]
        best = candidates[path[choose(policies, scorers)]]
        return candidates.policy(best, whole).with_record(
            diagnostics=Group(converged=best.converged)
        )


class BatchIFDD(GreedyGrowth):
    """Batch incremental feature dependency discovery (Geramifard, Walsh, Roy and How, 2013).

    Example:
        >>> maze = basisforge.make_simulator("maze")
        >>> policy = basisforge.BatchIFDD(max_features=5).fit(basisforge.collect(maze), maze)
        >>> len(policy.rules) <= 5
        True
    """

    name: ClassVar[str] = "ifdd"
    nests: ClassVar[bool] = True


class OMPTD(GreedyGrowth):
    """Orthogonal matching pursuit on TD errors (Painter-Wakefield and Parr, 2012).

    Its fixed pool is the conjunctions of two primitives or, for images, the pixels.

    Example:
        >>> maze = basisforge.make_simulator("maze")
        >>> policy = basisforge.OMPTD(max_features=5).fit(basisforge.collect(maze), maze)
        >>> len(policy.rules) <= 5
        True
    """

    name: ClassVar[str] = "omp-td"
    nests: ClassVar[bool] = False

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        if not transitions.schema.image:
            return super().learn(transitions, simulator)
        training = self.training(transitions, simulator)
        raw = RawFeatures.of(transitions)
        block = raw.block(transitions.observations, transitions.state)
        taken = np.eye(len(transitions.schema.actions))[transitions.actions]
        lengths = (
            block._replace(parts=[part**2 for part in block.parts]).transposed_times(taken) + 1
        )
        errors, chosen = transitions.rewards, np.zeros((raw.width, 0))
        for _ in in_time(progress(range(min(self.max_features, raw.width)), "adding pixels")):
            gains = (block.transposed_times(taken * errors[:, None]) ** 2 / lengths).sum(axis=1)
            best = np.where(chosen.any(axis=1), -1, gains).argmax()
            chosen = np.column_stack([chosen, np.arange(raw.width) == best])
            policy = self.solve(training, Design(DenseFeatures(None, raw.projection(chosen[None]))))
            errors = training.td_errors(policy)
        return policy
