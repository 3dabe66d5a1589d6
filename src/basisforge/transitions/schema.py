"""What an observation and an action are, in the user's words."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, choices
from basisforge.transitions.cells import cell_code, label_index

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


@dataclass(frozen=True)
class Schema:
    """Named columns or a stack of images, and the actions' labels."""

    columns: tuple[Column, ...]
    actions: tuple[Label, ...]
    action_names: tuple[str, ...] = ()  # for display, where the labels are only numbers
    image: tuple[int, ...] = ()  # (frames, height, width[, channels]) in place of columns

    @property
    def width(self) -> int:
        return math.prod(self.image) if self.image else len(self.columns)

    def action_name(self, action: int) -> str:
        return str((self.action_names or self.actions)[action])

    def encode(self, observation: Any) -> Array:
        """Return the vector for a mapping from column names, or for values in column order."""
        if isinstance(observation, Mapping):
            if absent := [c.name for c in self.columns if c.name not in observation]:
                raise InputError(f"the observation lacks the column {absent[0]!r}")
            values = [observation[column.name] for column in self.columns]
        else:
            values = np.asarray(observation, np.float32 if self.image else object).ravel()  # type: ignore[assignment]
        if len(values) != self.width:
            raise InputError(f"an observation has {self.width} values, not {len(values)}")
        if self.image:
            return np.asarray(values)
        coded = isinstance(observation, np.ndarray) and observation.dtype.kind in "biuf"
        return np.array([_encode(c, v, coded) for c, v in zip(self.columns, values, strict=True)])

    def mask(self, legal: Iterable[Label] | None) -> Array:
        """Return a flag for each action, from labels or from Gymnasium's action mask."""
        count = len(self.actions)
        if legal is None:
            return np.ones(count, bool)
        if isinstance(legal, np.ndarray) and legal.dtype in (bool, np.int8) and len(legal) == count:
            mask = legal.astype(bool)
        else:
            mask = np.isin(range(count), [label_index(self.actions, label) for label in legal])
        if not mask.any():
            raise InputError(f"no legal action is known to the policy. {choices('', self.actions)}")
        return mask

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Schema":
        columns = tuple(Column(**_with_tuples(column)) for column in stored["columns"])
        return cls(**_with_tuples({**stored, "columns": columns}))


def _encode(column: Column, value: Any, coded: bool) -> float:
    # A numeric array cannot hold a text label, so there it holds the label's index.
    if coded and column.labels and all(isinstance(label, str) for label in column.labels):
        return float(value)
    try:
        return cell_code(column.name, column.kind, column.labels, value)
    except ValueError as error:
        raise InputError(str(error)) from None


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in stored.items()}
