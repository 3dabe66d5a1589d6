"""The columns about actions: which was taken, how likely it was, and which were legal."""

import re
from functools import cache, partial

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import MAX_ACTIONS
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.values import read_labels
from basisforge.transitions.cells import label_index
from basisforge.transitions.schema import Label

_MOST_FRACTIONAL = 50
_BETWEEN = r"\s,;|\[\]'\""  # what may stand between two legal actions


def read_actions(
    table: Table, numbers: Numbers, column: str, usable: Array
) -> tuple[tuple[Label, ...], Array]:
    cells = table[column] if usable.all() else table[column].set(pl.Series(~usable), None)
    found = read_labels(cells, MAX_ACTIONS)
    if found is None or len(found[0]) > min(_MOST_FRACTIONAL, max(10, usable.sum() / 2)):
        if numbers.share(column) == 1:
            cause = "{} looks like a continuous action. Only discrete ones work: group them first"
            table.check(numbers.read(column) % 1 != 0, column, cause)
    if found is None:
        raise InputError(f"column {column!r} has more than the limit of {MAX_ACTIONS} actions")
    labels, codes = found
    table.check(np.isnan(codes) & usable, column, "the action is missing")
    return labels, np.nan_to_num(codes).astype(np.int64)


def read_probabilities(table: Table, numbers: Numbers, column: str, usable: Array) -> Array:
    values = numbers.read(column).to_numpy()
    cause = "{} looks like a log-probability. Give the probability itself"
    table.check((values < 0) & usable, column, cause)
    cause = "{} is not a probability above 0 and at most 1"
    table.check(~((values > 0) & (values <= 1)) & usable, column, cause)
    return values


def read_legal(table: Table, column: str, labels: tuple[Label, ...]) -> Array:
    """Return a flag for each row and action. A label that was never logged is passed over."""
    text = _as_text(table[column])
    spellings = text.unique().sort()
    masks = np.zeros((len(spellings), len(labels) + 1), bool)
    # Labels that hold a space or a comma are tried whole, before the cell is split.
    phrases = sorted((re.escape(str(label)) for label in labels), key=len, reverse=True)
    token = re.compile(rf"(?:{'|'.join(phrases)})(?![^{_BETWEEN}])|[^{_BETWEEN}]+", re.IGNORECASE)
    place = cache(partial(label_index, labels))
    for mask, spelling in zip(masks, spellings, strict=True):
        mask[[place(word) for word in token.findall(spelling)]] = True
    return masks[spellings.search_sorted(text).to_numpy(), :-1]


def legal_words(cells: pl.Series) -> pl.Series:
    """Return every word in a column of legal actions."""
    return _as_text(cells).unique().str.extract_all(f"[^{_BETWEEN}]+").explode().drop_nulls()


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        cells = cells.cast(pl.List(pl.String)).list.join(" ")
    return words(cells).fill_null("")
