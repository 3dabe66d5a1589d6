"""A linear policy: a feature map, and a weight for each action and feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import Actor, FeatureMap, learned_numbers, to_tree
from basisforge.features.rows import action_values
from basisforge.foundation.arrays import Array
from basisforge.foundation.hdf5 import Group, save_file
from basisforge.policy.greedy import best_actions
from basisforge.policy.protocol import Policy
from basisforge.policy.support import Support
from basisforge.transitions.data import Transitions
from basisforge.transitions.digests import EpisodeDigests
from basisforge.transitions.frames import Observations
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Schema


class Format1Split(NamedTuple):
    """All that format version 1 recorded of the episodes that a policy learned from."""

    fingerprint: str
    seed: int | None  # of the quarter that was set aside, if one was


@dataclass(frozen=True, repr=False)
class LinearPolicy(Policy):
    """Takes the legal, supported action whose weighted sum of features is highest.

    Every learner gives one. `act` chooses, `rules` lists its formulas, and `save` stores it.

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
    method: str = ""  # the learner, or the kind of policy that `auto` chose
    iterations: int | None = None  # of the solver
    readable: "LinearPolicy | None" = None  # the best card, where `auto` chose another
    log: LogOrigin | None = None  # how its log was read
    learned_from: EpisodeDigests | Format1Split | None = None
    # The same learner's policies from half of the episodes and a quarter, which the rest can judge.
    earlier: tuple["LinearPolicy", ...] = ()
    added: Transitions | None = (
        None  # the steps of further rounds, which its own file does not hold
    )
    diagnostics: Group = field(default_factory=Group)  # how learning went, such as MHPI's chain
    provenance: Mapping[str, Any] = field(default_factory=dict)  # the settings and seed used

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

    def actor(self) -> Actor:
        return self.features.actor(self.weights)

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

    @property
    def chain(self) -> Group | None:
        """MHPI's samples, if it made this policy."""
        return self.diagnostics.get("chain")

    def __repr__(self) -> str:
        actions, k = self.weights.shape
        head = f"Policy of {self.size:,} numbers, with {k} features for each of {actions} actions"
        return "\n  ".join([f"{head}, among them:" if self.rules else head, *self.rules])

    def save(self, path: str | Path) -> None:
        """Write a policy file, which `load_policy` opens."""
        save_file(path, "policy", self.to_tree())

    def to_tree(self) -> Group:
        return Group(
            {item.name: getattr(self, item.name) for item in fields(self)},
            schema=self.schema.to_json(),
            features=to_tree(self.features),
            support=self.support and to_tree(self.support),
            readable=self.readable and self.readable.to_tree(),
            log=self.log and vars(self.log),
            learned_from=self.learned_from and to_tree(self.learned_from),
            earlier=Group({str(place): each.to_tree() for place, each in enumerate(self.earlier)}),
            rules=self.rules,
            added=None,
        )
