"""Reading one value of an observation. This needs only the standard library."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat")
# Among numbers these stand for a missing value too. Among labels they are labels.
NO_NUMBER = (*MISSING_WORDS, "none", "-", "\u2013", "\u2014", "?", ".", "n.a.")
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
    # A spreadsheet drops the zeros that lead a code.
    padded = [p for p, label in enumerate(labels) if _without_zeros(label) == _without_zeros(word)]
    return padded[0] if len(padded) == 1 else -1


def _without_zeros(label: Any) -> str:
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", str(label))


def label_key(word: str) -> str:
    """Return what is left of a label without its letter case and other accidents of typing."""
    word = " ".join(unicodedata.normalize("NFKC", word).casefold().split()).rstrip(".")
    return word.replace(".", "") if re.fullmatch(r"([^\W\d]\.)+[^\W\d]", word) else word


def cell_code(
    name: str, kind: str, labels: Sequence[Any], value: Any, coded: bool = False
) -> float:
    """Return a value as the policy holds it: a number, a label's index, or NaN if missing."""
    if coded and labels and all(isinstance(label, str) for label in labels):
        return float(value)
    word = "" if value is None else str(value).strip().lower()
    if word in (NO_NUMBER if kind == "number" else MISSING_WORDS):
        return math.nan
    if kind == "category":
        return float(label_index(labels, value))
    if kind == "boolean":
        if word not in TRUE_WORDS + FALSE_WORDS:
            raise ValueError(f"column {name!r} takes true or false, not {value!r}")
        return float(word in TRUE_WORDS)
    try:
        number = _spelled_number(word) if isinstance(value, str) else float(value)
    except (TypeError, ValueError):
        raise ValueError(f"column {name!r} takes a number, not {value!r}") from None
    if math.isinf(number):
        raise ValueError(f"column {name!r} takes a finite number, not {value!r}")
    return number


def _spelled_number(word: str) -> float:
    """Read one amount as a table's column would be: `$2,200.50`, `12,5`, `40%` or `(3)`."""
    word = "".join(c for c in word if unicodedata.category(c) != "Sc").replace("\u2212", "-")
    word = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3})", "", re.sub(r"^\((.*)\)$", r"-\1", word.strip()))
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}\s?%?", word):
        raise ValueError("the comma could be a decimal or a thousands mark")
    if word.count(",") == 1 and word.rfind(".") < word.find(","):
        word = word.replace(".", "").replace(",", ".")
    word = re.sub(r"(?<=\d),(?=\d{3})", "", word)
    return float(word[:-1]) / 100 if word.endswith("%") else float(word)
