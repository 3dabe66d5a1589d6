"""What an exported card needs besides its `decide`. It may use only the standard library."""

import math
from collections.abc import Mapping
from typing import Any

from basisforge.transitions.names import action_value, by_name, encoded, find_name, legal_flags

MODEL: dict[str, Any] = {}


def act(observation: Any, legal: Any = None, mask: Any = None) -> Any:
    """Return an action's label, given values by column name, and legal labels or a mask."""
    columns, named = MODEL["columns"], by_name(observation)
    used = [column for column in columns if column["used"]]
    if isinstance(observation, Mapping) or (
        named and all(find_name(c["name"], named) is not None for c in used)
    ):
        columns = used
    codes = encoded(observation, columns, **MODEL["spelling"])
    row = {c["name"]: _decoded(c, code) for c, code in zip(columns, codes, strict=True)}
    flags = legal_flags(MODEL["actions"], legal, mask, observation)
    allowed = [label for label, flag in zip(MODEL["actions"], flags, strict=True) if flag]
    label = decide(row, allowed)  # type: ignore[name-defined]  # noqa: F821
    return action_value(label, MODEL["axes"])


def _decoded(column: Mapping[str, Any], code: float) -> Any:
    """Return a number, a label as the card spells it, None for any other, or NaN if missing."""
    if column["kind"] == "number" or math.isnan(code):
        return dict(column["singles"]).get(code, code)  # a cut, in single precision
    return column["labels"][int(code)] if code >= 0 else None


def missing(value: Any) -> bool:
    return value != value
