"""Reading one value of an observation. This needs only the standard library."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat")
TRUE_WORDS = ("true", "yes", "t", "y", "1", "1.0")
FALSE_WORDS = ("false", "no", "f", "n", "0", "0.0")


def label_index(labels: Sequence[Any], value: Any) -> int:
    """Return the place of a label, whatever its type or letter case, or -1 for an unknown one."""
    if value in labels:
        return labels.index(value)
    word = str(value).strip()
    for spell in (str, label_key):
        for place, label in enumerate(labels):
            if spell(word) in (spell(str(label)), f"{label}.0") or f"{word}.0" == str(label):
                return place
    return -1


def label_key(word: str) -> str:
    """Return what is left of a label without its letter case and other accidents of typing."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split()).rstrip(".")


def cell_code(
    name: str, kind: str, labels: Sequence[Any], value: Any, coded: bool = False
) -> float:
    """Return a value as the policy holds it: a number, a label's index, or NaN if missing."""
    if coded and labels and all(isinstance(label, str) for label in labels):
        return float(value)
    word = "" if value is None else str(value).strip().lower()
    if word in MISSING_WORDS:
        return math.nan
    if kind == "category":
        return float(label_index(labels, value))
    if kind == "boolean":
        if word not in TRUE_WORDS + FALSE_WORDS:
            raise ValueError(f"column {name!r} takes true or false, not {value!r}")
        return float(word in TRUE_WORDS)
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise ValueError(f"column {name!r} takes a number, not {value!r}") from None
    if math.isinf(number):
        raise ValueError(f"column {name!r} takes a finite number, not {value!r}")
    return number
