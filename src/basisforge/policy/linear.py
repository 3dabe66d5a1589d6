"""A linear policy: a feature map, and a weight for each action and feature."""

from dataclasses import dataclass, field

import numpy as np

from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import FeatureMap, learned_numbers
from basisforge.features.rows import action_values
from basisforge.foundation.arrays import Array
from basisforge.policy.greedy import best_actions
from basisforge.policy.learned import LearnedPolicy, Record
from basisforge.policy.support import Support
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema


@dataclass(frozen=True, repr=False, eq=False)
class LinearPolicy(LearnedPolicy):
    """Takes the legal, supported action whose weighted sum of features is highest.

    It is a `LearnedPolicy`, and every learner but `auto` and `card` gives one.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> policy = basisforge.FixedBasis(gamma=0.95).fit(log)
        >>> policy.act({"ward": "icu", "fever": 39.4, "creatinine": 0.9})
        'high'
    """

    schema: Schema
    features: FeatureMap
    weights: Array  # (actions, features)
    gamma: float
    tolerance: float  # values this close are tied, and the lowest action wins
    support: Support | None = None
    record: Record = field(default_factory=Record)

    def values(self, observations: Observations) -> Array:
        """Return the learner's own (rows, actions) values for encoded observations."""
        return action_values(self.features.rows(observations), self.weights)

    def choose(self, observations: Observations, legal: Array | None = None) -> Array:
        """Return the index of the action taken at each encoded observation."""
        allowed = self.allowed(observations, legal)
        return best_actions(self.values(observations), allowed, self.tolerance)

    def allowed(self, observations: Observations, legal: Array | None = None) -> Array:
        if legal is None:
            legal = np.ones((len(observations), len(self.weights)), bool)
        return self.support.allowed(observations, legal) if self.support else legal

    @property
    def rules(self) -> list[str]:
        """The extended features, as formulas."""
        if not isinstance(self.features, LogicalFeatures):
            return []
        return [self.features.formula(node, self.schema) for node in self.features.graph()]

    @property
    def size(self) -> int:
        """How many numbers a person needs in order to act: the non-zero weights and centres."""
        parts = [(self.features, self.weights)]
        parts += [(self.support.features, self.support.weights)] if self.support else []  # type: ignore[list-item]
        return int(sum(np.count_nonzero(weights) + learned_numbers(f) for f, weights in parts))

    def __repr__(self) -> str:
        actions, k = self.weights.shape
        head = f"Policy of {self.size:,} numbers, with {k} features for each of {actions} actions"
        return "\n  ".join([f"{head}, among them:" if self.rules else head, *self.rules])
