"""A solver on features that are not learned."""

from collections.abc import Mapping
from typing import Any, ClassVar

from basisforge.domains.simulator import Simulator
from basisforge.features.primitives import primitive_features
from basisforge.foundation.settings import Count
from basisforge.learners.base import Learner
from basisforge.learners.training import Solver
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions


class FixedBasis(Learner):
    """The learner `lspi`: a solver on a fixed basis."""

    name: ClassVar[str] = "lspi"
    paper: ClassVar[Mapping[str, Any]] = {"iterations": 5}

    solver: Solver = "lspi"
    """Least-squares policy iteration, or fitted Q iteration with clipped targets."""
    buckets: Count = 10
    """Buckets for each number that has no cut points of its own."""

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> Policy:
        return self.solve(self.training(transitions), primitive_features(transitions, self.buckets))
