"""A linear policy: a feature map, and a weight for each action and feature."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import Actor, FeatureMap, from_tree, to_tree
from basisforge.features.rows import action_values
from basisforge.foundation.arrays import Array
from basisforge.foundation.hdf5 import Group, loading, save_file
from basisforge.policy.greedy import best_actions
from basisforge.policy.support import Support
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Label, Schema


@dataclass(frozen=True, repr=False)
class Policy:
    """Takes the legal, supported action whose weighted sum of features is highest."""

    schema: Schema
    features: FeatureMap
    weights: Array  # (actions, features)
    gamma: float
    tolerance: float  # values this close are tied, and the lowest action wins
    support: Support | None = None
    readable: "Policy | None" = None  # the best policy of rules, where `auto` chose another
    diagnostics: Group = field(default_factory=Group)  # how learning went, such as MHPI's chain
    provenance: Mapping[str, Any] = field(default_factory=dict)  # the settings and seed used

    def act(self, observation: Any, legal: Iterable[Label] | None = None) -> Label:
        """Return an action's label, for a mapping from column names or values in column order.

        `legal` holds the labels that may be chosen, or is Gymnasium's `info["action_mask"]`.
        """
        encoded = self.schema.encode(observation)
        mask = self.schema.mask(legal)
        return self.schema.actions[self.choose(encoded[None], mask[None])[0]]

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
        return [self.features.formula(node, self.schema) for node in self.features.nodes()]

    def __repr__(self) -> str:
        actions, k = self.weights.shape
        head = f"Policy with {k} features for each of {actions} actions"
        return "\n  ".join([f"{head}, among them:" if self.rules else head, *self.rules])

    def save(self, path: str | Path) -> None:
        save_file(path, "policy", _to_tree(self))


def load_policy(path: str | Path) -> Policy:
    with loading(path, "policy") as tree:
        return _from_tree(tree)


def _to_tree(policy: Policy) -> Group:
    return Group(
        vars(policy),
        schema=policy.schema.to_json(),
        features=to_tree(policy.features),
        support=policy.support and to_tree(policy.support),
        readable=policy.readable and _to_tree(policy.readable),
        rules=policy.rules,
    )


def _from_tree(tree: Group) -> Policy:
    stored = {item.name: tree[item.name] for item in fields(Policy) if item.name in tree}
    stored["schema"] = Schema.from_json(tree["schema"])
    stored["features"] = from_tree(tree["features"])
    if "support" in tree:
        stored["support"] = from_tree(tree["support"], Support)
    if "readable" in tree:
        stored["readable"] = _from_tree(tree["readable"])
    return Policy(**stored)
