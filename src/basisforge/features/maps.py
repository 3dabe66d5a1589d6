"""What every feature map offers, and the table of those that a policy file may name."""

from typing import Any, Protocol

import numpy as np

from basisforge.features.rows import Rows
from basisforge.foundation.arrays import Array
from basisforge.foundation.catalogue import Catalogue
from basisforge.foundation.hdf5 import Group
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema

FEATURE_MAPS = Catalogue(
    "feature map",
    {
        "LogicalFeatures": "basisforge.features.logical:LogicalFeatures",
        "Indicators": "basisforge.features.indicators:Indicators",
        "DenseFeatures": "basisforge.features.dense:DenseFeatures",
        "Inputs": "basisforge.features.layers:Inputs",
        "Leaves": "basisforge.features.tree:Leaves",
        "Lines": "basisforge.features.lines:Lines",
        "Products": "basisforge.features.layers:Products",
        "RadialBasis": "basisforge.features.layers:RadialBasis",
        "Rectifiers": "basisforge.features.layers:Rectifiers",
        "SideBySide": "basisforge.features.side_by_side:SideBySide",
        "Stacked": "basisforge.features.layers:Stacked",
        "KernelCodes": "basisforge.features.layers:KernelCodes",
        "Conjunctions": "basisforge.features.conjunctions:Conjunctions",
        "Linear": "basisforge.features.layers:Linear",
        "Bumps": "basisforge.features.layers:RadialBasis",  # its name in format version 1
    },
)


_LEARNED_ARRAYS = ("centres", "states", "projection", "threshold", "matrix", "bias", "encoder")


class Actor(Protocol):
    """A compiled NamedTuple that writes each action's value for one observation."""

    def values(self, observation: Array, out: Array) -> None: ...


class FeatureMap(Protocol):
    """A NamedTuple of arrays, numbers and layers, which is all that a policy file stores of it."""

    @property
    def k(self) -> int:
        """The number of features for each action."""

    @property
    def learned(self) -> int:
        """The size that the metrics report: extended features, or encoded dimensions."""

    def rows(self, observations: Observations) -> Rows: ...

    def actor(self, weights: Array) -> Actor: ...

    def names(self, schema: Schema) -> list[str]: ...

    def _asdict(self) -> dict[str, Any]: ...


def learned_numbers(features: Any) -> int:
    """Count the non-zero centres, table keys and projections in a feature map."""
    parts = features._asdict().items() if isinstance(features, tuple) else ()  # type: ignore[attr-defined]
    return sum(
        int(np.count_nonzero(part)) if name in _LEARNED_ARRAYS else learned_numbers(part)
        for name, part in parts
    )


def to_tree(features: Any) -> Group:
    parts = features._asdict().items()
    fields = {name: to_tree(part) if isinstance(part, tuple) else part for name, part in parts}
    return Group(fields, type=type(features).__name__)


def from_tree(tree: Group, kind: Any = None) -> Any:
    # Only the table's own entries: a file never names code to import.
    kind = kind or FEATURE_MAPS.load(FEATURE_MAPS.entries[tree["type"]])
    parts = (tree.get(name) for name in kind._fields)
    build = getattr(kind, "arranged", kind)
    return build(*(from_tree(part) if isinstance(part, Group) else part for part in parts))
