"""What an observation and an action are, in the user's words."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, as_input_error
from basisforge.transitions.names import encoded, image_in, legal_flags
from basisforge.transitions.pixels import BYTES, as_bytes

Label = str | int | float | bool
Kind = Literal["number", "boolean", "category"]


@dataclass(frozen=True)
class Column:
    """One part of an observation. It is held as a float: the number itself or a label's index.

    NaN stands for a missing value, and -1 for a label that is not among `labels`.
    """

    name: str
    kind: Kind = "number"
    labels: tuple[Label, ...] = ()
    cuts: tuple[float, ...] | None = None  # bucket edges, where a domain or a user gives them
    whole: bool = False  # only whole numbers occur
    common: int | None = None  # of very many labels, how many lead and get a feature of their own

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Column":
        return cls(**_with_tuples(stored))

    def decode(self, values: Array) -> list[Any]:
        if self.kind != "number":
            return [self.labels[int(code)] if code >= 0 else None for code in values.tolist()]
        whole = self.whole
        return [None if x != x else int(x) if whole and x % 1 == 0 else x for x in values.tolist()]


@dataclass(frozen=True)
class Schema:
    """Named columns or a stack of images, and the actions' labels."""

    columns: tuple[Column, ...]
    actions: tuple[Label, ...]
    action_names: tuple[str, ...] = ()  # for display, where the labels are only numbers
    image: tuple[int, ...] = ()  # (frames, height, width[, channels]) in place of columns
    pixel_range: tuple[float, ...] = BYTES  # the source's own values that are held as 0 and 255
    axes: int = 0  # where each action is a level of an amount, or a list of several: how many

    @property
    def width(self) -> int:
        return math.prod(self.image) if self.image else len(self.columns)

    def action_name(self, action: int) -> str:
        return str((self.action_names or self.actions)[action])

    def encode(self, observation: Any, **spelling: Any) -> Array:
        """Return the vector for values by column name, or in column order."""
        with as_input_error():
            if not self.image:
                return np.array(encoded(observation, list(map(vars, self.columns)), **spelling))
            if len(pixels := np.asarray(image_in(observation), float).ravel()) != self.width:
                raise InputError(f"an observation has {self.width} values, not {len(pixels)}")
            return as_bytes(pixels, self.pixel_range).astype(np.float32)

    def decode(self, observations: Array) -> list[dict[str, Any]]:
        """Return each encoded row by column name, with None for a missing value."""
        columns = [c.decode(values) for c, values in zip(self.columns, observations.T, strict=True)]
        names = [column.name for column in self.columns]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def mask(self, legal: Any = None, mask: Any = None, observation: Any = None) -> Array:
        """Return a flag for each action, from the arguments of `act`."""
        with as_input_error():
            return np.array(legal_flags(self.actions, legal, mask, observation))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Schema":
        columns = tuple(map(Column.from_json, stored["columns"]))
        return cls(**_with_tuples({**stored, "columns": columns}))


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in stored.items()}
