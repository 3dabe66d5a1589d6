"""What every feature map offers, and the table of those that a policy file may name."""

from typing import Any, Protocol

from basisforge.features.rows import Rows
from basisforge.foundation.arrays import Array
from basisforge.foundation.catalogue import Catalogue
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema

FEATURE_MAPS = Catalogue(
    "feature map",
    {
        "LogicalFeatures": "basisforge.features.logical:LogicalFeatures",
    },
)


class Actor(Protocol):
    """A compiled NamedTuple that writes each action's value for one observation."""

    def values(self, observation: Array, out: Array) -> None: ...


class FeatureMap(Protocol):
    """A NamedTuple of arrays and numbers, which is all that a policy file stores of it."""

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
