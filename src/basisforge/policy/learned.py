"""What a card and a linear policy share: a record of their learning, and a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from basisforge.features.maps import Actor, FeatureMap, to_tree
from basisforge.foundation.arrays import Array
from basisforge.foundation.hdf5 import Group, save_file
from basisforge.policy.protocol import Policy
from basisforge.policy.support import Support
from basisforge.transitions.data import Transitions
from basisforge.transitions.digests import EpisodeDigests
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Schema
from basisforge.transitions.sketch import EpisodeSketch

T = TypeVar("T")


class Format1Split(NamedTuple):
    """All that format version 1 recorded of the episodes that a policy learned from."""

    fingerprint: str
    seed: int | None  # of the quarter that was set aside, if one was


Episodes = EpisodeDigests | EpisodeSketch | Format1Split


@dataclass(frozen=True)
class Record:
    """How a policy was learned."""

    method: str = ""  # the learner, or the kind of policy that `auto` chose
    iterations: int | None = None  # of the solver
    readable: "LearnedPolicy | None" = None  # the best card, where `auto` chose another
    log: LogOrigin | None = None  # how its log was read
    learned_from: Episodes | None = None
    # The same learner's policies from half of the episodes and a quarter, which the rest can judge.
    earlier: tuple["LearnedPolicy", ...] = ()
    added: Transitions | None = None  # the steps of further rounds, which its file does not hold
    diagnostics: Group = field(default_factory=Group)  # how learning went, such as MHPI's chain
    provenance: Mapping[str, Any] = field(default_factory=dict)  # the settings and seed used

    def to_tree(self) -> Group:
        return Group(
            {item.name: getattr(self, item.name) for item in fields(self)},
            readable=self.readable and self.readable.to_tree(),
            log=self.log and vars(self.log),
            learned_from=self.learned_from and to_tree(self.learned_from),
            earlier=Group({str(place): each.to_tree() for place, each in enumerate(self.earlier)}),
            added=None,
        )


class _Recorded(Generic[T]):
    """Gives a field of a policy's record as an attribute of the policy."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, policy: Any, owner: type | None = None) -> T:
        return policy and getattr(policy.record, self._name)


class LearnedPolicy(Policy):
    """A `Card` or a `LinearPolicy`. Every learner gives one, and so does `load_policy`.

    `act` chooses, `rules` lists its formulas, `size` counts its numbers and `save` stores it. Its
    `record` says how it was learned, and that record's fields are its attributes too.

    Example:
        >>> policy = basisforge.fit("data/clinic.csv", gamma=0.95).policy
        >>> isinstance(policy, basisforge.LearnedPolicy), policy.method
        (True, 'card')
    """

    schema: Schema
    gamma: float
    record: Record
    has_gamma: bool = True  # of its own, and not only the default

    method = _Recorded[str]()
    iterations = _Recorded[int | None]()
    readable = _Recorded["LearnedPolicy | None"]()
    log = _Recorded[LogOrigin | None]()
    learned_from = _Recorded[Episodes | None]()
    earlier = _Recorded[tuple["LearnedPolicy", ...]]()
    added = _Recorded[Transitions | None]()
    diagnostics = _Recorded[Group]()
    provenance = _Recorded[Mapping[str, Any]]()

    # As a compiled loop and a file have it, any policy is weights on features.
    features: FeatureMap
    weights: Array  # (actions, features)
    tolerance: float  # values this close are tied, and the lowest action wins
    support: Support | None

    @property
    def rules(self) -> list[str]:
        raise NotImplementedError

    @property
    def size(self) -> int:
        raise NotImplementedError

    @property
    def chain(self) -> Group | None:
        """MHPI's samples, if it made this policy."""
        return self.diagnostics.get("chain")

    @property
    def spelling(self) -> dict[str, Any]:
        return self.log.spelling if self.log else {}

    def __eq__(self, other: object) -> bool:
        """Policies are equal if they act by the same numbers, however they were learned."""
        return isinstance(other, LearnedPolicy) and _same(
            *(each.with_record(**vars(Record())).to_tree() for each in (self, other))
        )

    def __hash__(self) -> int:
        return hash((self.schema.actions, self.weights.tobytes()))

    def with_record(self, **changes: Any) -> Self:
        return replace(self, record=replace(self.record, **changes))  # type: ignore[type-var]

    def actor(self) -> Actor:
        return self.features.actor(self.weights)

    def save(self, path: str | Path) -> None:
        """Write a policy file, which `load_policy` opens."""
        save_file(path, "policy", self.to_tree())

    def to_tree(self) -> Group:
        return Group(
            self.record.to_tree(),
            schema=self.schema.to_json(),
            features=to_tree(self.features),
            weights=self.weights,
            gamma=self.gamma,
            tolerance=self.tolerance,
            support=self.support and to_tree(self.support),
            rules=self.rules,
        )


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, np.ndarray):
        return np.array_equal(one, other, equal_nan=True)
    return bool(one == other)
