"""The encoder's baseline: a random projection of the raw features (Ghavamzadeh et al., 2010)."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from basisforge.domains.simulator import Simulator
from basisforge.features.dense import DenseFeatures
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import Count, Positive
from basisforge.learners.base import Learner
from basisforge.learners.encoder.raw import RawFeatures
from basisforge.learners.scorers.validation import best_solution
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.recipes import Design
from basisforge.transitions.data import Transitions


class RandomProjection(Learner):
    """A solver on k Gaussian combinations of the raw features.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> basisforge.RandomProjection(k=4, validate_iterations=False).fit(log).weights.shape
        (3, 4)
    """

    name: ClassVar[str] = "random-projection"
    paper: ClassVar[Mapping[str, Any]] = {"solver": "lspi", "validate_iterations": False}

    k: Annotated[Count, Field(le=2000)] = 50
    """The number of features."""
    ridge: Positive = 1.0
    """Added to the diagonal of the solver's summed system."""
    validate_iterations: bool = True
    """Keep the solver's iteration that does best on validation episodes, not its last."""

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        raw = RawFeatures.of(transitions)
        matrix = stream(self.seed, "projection").normal(0, self.k**-0.5, (1, raw.width, self.k))
        design = Design(DenseFeatures(raw.inputs, raw.projection(matrix)))
        training = self.training(transitions, simulator)
        comparison = self.comparison(training, simulator) if self.validate_iterations else None
        return best_solution(self, [design], training, comparison, self.validate_iterations)
