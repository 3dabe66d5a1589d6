"""Reading one value of an observation. This needs only the standard library."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat")
# Among numbers these stand for a missing value too. Among labels they are labels.
NO_NUMBER = (*MISSING_WORDS, "none", "-", "\u2013", "\u2014", "?", ".", "n.a.")
TRUE_WORDS = ("true", "yes", "t", "y", "1", "1.0", "wahr", "vrai")
FALSE_WORDS = ("false", "no", "f", "n", "0", "0.0", "falsch", "faux")
_TRUTHS = dict.fromkeys(TRUE_WORDS, True) | dict.fromkeys(FALSE_WORDS, False)


def label_index(labels: Sequence[Any], value: Any) -> int:
    """Return the place of a label, whatever its type or letter case, or -1 for an unknown one."""
    if value in labels:
        return labels.index(value)
    word = str(value).strip()
    for spell in (str, label_key):
        for place, label in enumerate(labels):
            if spell(word) in (spell(str(label)), f"{label}.0") or f"{word}.0" == str(label):
                return place
    if (place := _truth_index(labels, word.lower())) >= 0:
        return place
    # A spreadsheet drops the zeros that lead a code.
    padded = [p for p, label in enumerate(labels) if _without_zeros(label) == _without_zeros(word)]
    return padded[0] if len(padded) == 1 else -1


def _truth_index(labels: Sequence[Any], word: str) -> int:
    """`yes` is `TRUE`, where the labels say nothing but yes and no. `F` and `1` alone do not."""
    words = [str(label).lower() for label in labels] if word in _TRUTHS else []
    truths = [_TRUTHS.get(each) for each in words]
    if None in truths or len(set(truths)) < len(truths) or _TRUTHS.get(word) not in truths:
        return -1
    place = truths.index(_TRUTHS[word])
    spelled = [each.isalpha() and len(each) > 1 for each in (words[place], word)]
    return place if spelled[0] or (spelled[1] and words[place] not in ("t", "f")) else -1


def label_identity(word: str) -> str:
    """`ICU` is `icu` typed another way, but `P` and `p` may well differ."""
    return label_key(word) if len(word) > 2 else word


def _without_zeros(label: Any) -> str:
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", str(label))


def label_key(word: str) -> str:
    """Return what is left of a label without its letter case and other accidents of typing."""
    word = " ".join(unicodedata.normalize("NFKC", word).casefold().split()).rstrip(".")
    return word.replace(".", "") if re.fullmatch(r"([^\W\d]\.)+[^\W\d]", word) else word


def cell_code(
    name: str,
    kind: str,
    labels: Sequence[Any],
    value: Any,
    coded: bool = False,
    missing: Sequence[float] = (),
    decimal: str | None = None,
) -> float:
    """Return a value as the policy holds it: a number, a label's index, or NaN if missing.

    `missing` and `decimal` are the options of the policy's log.
    """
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
        number = _spelled_number(word, decimal) if isinstance(value, str) else float(value)
    except (TypeError, ValueError):
        raise ValueError(f"column {name!r} takes a number, not {value!r}") from None
    if math.isinf(number):
        raise ValueError(f"column {name!r} takes a finite number, not {value!r}")
    return math.nan if number in missing else number


def number_form(mark: str) -> str:
    """Return the pattern of a number with this decimal mark, once any currency sign is gone."""
    other, point = ("," if mark == "." else r"\."), re.escape(mark)
    between = f"[{other}\\s'\u2019]"
    whole = rf"\d+|[1-9]\d{{0,2}}(({between}\d{{2}})*{between}\d{{3}})+"
    return rf"^[-+]?(({whole})({point}\d*)?|{point}\d+)(e[-+]?\d+)?\s?%?$"


def _spelled_number(word: str, decimal: str | None) -> float:
    """Read one amount as a table's column would be: `$2,200.50`, `12,5`, `40%` or `(3)`."""
    signs = "|".join(re.escape(c) for c in word if unicodedata.category(c) == "Sc")
    word = re.sub(rf"\s?({signs})\s?", "", word) if signs else word
    word = re.sub(r"^\((.*)\)$", r"-\1", word.replace("\u2212", "-"))
    marks = [mark for mark in ".," if re.match(number_form(mark), word)]
    if not marks or (len(marks) == 2 and "," in word and not decimal):
        raise ValueError("it is no number, or its comma could be a decimal or a thousands mark")
    mark = decimal if decimal in marks else marks[0]
    digits = re.sub(rf"[^-+\de{mark}]", "", word).replace(",", ".")
    return float(digits) / (100 if word.endswith("%") else 1)
