"""A linear policy: a feature map, and a weight for each action and feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import Actor, FeatureMap, from_tree, learned_numbers, to_tree
from basisforge.features.rows import action_values
from basisforge.foundation.arrays import Array
from basisforge.foundation.hdf5 import Group, loading, save_file
from basisforge.policy.greedy import best_actions
from basisforge.policy.protocol import Policy
from basisforge.policy.support import Support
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
    readable: "LinearPolicy | None" = None  # the best policy of rules, where `auto` chose another
    log: LogOrigin | None = None  # how its log was read
    learned_from: EpisodeDigests | Format1Split | None = None
    # The same learner's policies from half of the episodes and a quarter, which the rest can judge.
    earlier: tuple["LinearPolicy", ...] = ()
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
        head = f"Policy with {k} features for each of {actions} actions"
        return "\n  ".join([f"{head}, among them:" if self.rules else head, *self.rules])

    def save(self, path: str | Path) -> None:
        save_file(path, "policy", _to_tree(self))


def load_policy(path: str | PathLike[str]) -> LinearPolicy:
    """Open a policy file, of this release or of any earlier one. No code in it is ever run.

    Args:
        path: a `policy.h5` that `fit`, the workflow or `save` wrote.

    Returns:
        The policy.

    Example:
        >>> basisforge.fit("data/clinic.csv", learner="lspi").save("clinic")
        >>> basisforge.load_policy("clinic/policy.h5").method
        'lspi'
    """
    with loading(Path(path), "policy") as tree:
        return _from_tree(tree)


def _to_tree(policy: LinearPolicy) -> Group:
    return Group(
        vars(policy),
        schema=policy.schema.to_json(),
        features=to_tree(policy.features),
        support=policy.support and to_tree(policy.support),
        readable=policy.readable and _to_tree(policy.readable),
        log=policy.log and vars(policy.log),
        learned_from=policy.learned_from and Group(policy.learned_from._asdict()),
        earlier=Group({str(place): _to_tree(each) for place, each in enumerate(policy.earlier)}),
        rules=policy.rules,
    )


def _from_tree(tree: Group) -> LinearPolicy:
    stored = {item.name: tree[item.name] for item in fields(LinearPolicy) if item.name in tree}
    stored["schema"] = Schema.from_json(tree["schema"])
    stored["features"] = from_tree(tree["features"])
    if "support" in tree:
        stored["support"] = from_tree(tree["support"], Support)
    if "readable" in tree:
        stored["readable"] = _from_tree(tree["readable"])
    stored["earlier"] = tuple(map(_from_tree, tree.get("earlier", {}).values()))
    if "log" in tree:
        stored["log"] = LogOrigin(**tree["log"])
    if "learned_from" in tree:
        kind = Format1Split if "fingerprint" in tree["learned_from"] else EpisodeDigests
        stored["learned_from"] = from_tree(tree["learned_from"], kind)
    return LinearPolicy(**stored | ({} if "method" in tree else _from_format_1(tree)))


def _from_format_1(tree: Group) -> dict[str, Any]:
    """Return the fields that format version 1 kept among the diagnostics and the provenance."""
    diagnostics, provenance = tree.get("diagnostics", {}), tree.get("provenance", {})
    sample = provenance.get("transitions", {})
    split = Format1Split(sample.get("fingerprint", ""), sample.get("split_seed"))
    return {
        "method": diagnostics.get("method", provenance.get("learner", "mhpi")),
        "iterations": diagnostics.get("iterations"),
        "log": LogOrigin.from_format_1(sample),
        "learned_from": split if split.fingerprint else None,
    }
