"""A table's cells as flags, labels and observation columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import COMMON_LABELS, MAX_CATEGORIES
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.table import Table
from basisforge.transitions.cells import FALSE_WORDS, TRUE_WORDS, label_identity
from basisforge.transitions.schema import Column, Label

_TRUTH = dict.fromkeys(TRUE_WORDS, 1.0) | dict.fromkeys(FALSE_WORDS, 0.0)
_FEW_LABELS = 20


def read_flags(table: Table, column: str) -> Array:
    """Return 1, 0, or NaN for an empty cell."""
    cells = table[column]
    if cells.dtype == pl.Boolean or cells.dtype.is_numeric():
        values = cells.cast(pl.Float64).to_numpy()
        bad = (values != 0) & (values != 1) & ~np.isnan(values)
    else:
        cells = cells.cast(pl.String)
        spellings = cells.unique()
        spelled = [np.nan if w is None else _TRUTH.get(w.lower(), -1.0) for w in words(spellings)]
        values = cells.replace_strict(spellings, spelled, return_dtype=pl.Float64).to_numpy()
        bad = values < 0
    table.check(bad, column, "{} is neither true nor false")
    return values


def read_labels(cells: pl.Series, limit: int) -> tuple[tuple[Label, ...], Array] | None:
    """Return sorted labels and each cell's index (NaN if missing), or None past the limit."""
    cells = (
        cells if cells.dtype.is_numeric() or cells.dtype == pl.Boolean else cells.cast(pl.String)
    )
    counts = cells.drop_nulls().rename("cell").value_counts().sort("count", "cell", descending=True)
    if len(counts) > 4 * limit:
        return None
    raw, meanings = counts["cell"], {}
    spellings: dict[str, Label] = {}
    for cell, word in zip(raw, words(raw), strict=True):
        if word is not None:
            key = label_identity(word)
            meanings[cell] = spellings.setdefault(key, word if isinstance(cell, str) else cell)
    typed = _as_numbers(list(spellings.values()))
    labels = sorted(set(typed.values()))
    if len(labels) > limit:
        return None
    places = {label: float(place) for place, label in enumerate(labels)}
    index = {cell: places[typed[word]] for cell, word in meanings.items()}
    if not index:
        return (), np.full(len(cells), np.nan)
    codes = cells.replace_strict(index, default=None, return_dtype=pl.Float64)
    return tuple(labels), codes.to_numpy()


def _as_numbers(spellings: list[Label]) -> dict[Label, Label]:
    """Return labels as numbers if all are written plainly, so that `007` stays as it is."""
    text = pl.Series([str(word) for word in spellings], dtype=pl.String)
    if not text.str.contains(r"^-?(0|[1-9]\d*)(\.\d+)?$").all():
        return {word: word for word in spellings}
    kind = float if text.str.contains(".", literal=True).any() else int
    return {word: kind(word) for word in spellings}


def read_observation(
    table: Table, numbers: Numbers, names: Sequence[str], categorical: bool
) -> tuple[Column, list[Array]]:
    """Return what a column is, and the values of it and of its `next_` column, if it has one."""
    name = names[0]
    if not categorical and _holds_truth(table[name]):
        return Column(name, "boolean", (False, True)), [read_flags(table, n) for n in names]
    if not categorical and _holds_numbers(table, numbers, name):
        advice = ". If the column holds labels, say so with `--categorical`"
        values = [numbers.read(n, advice).to_numpy() for n in names]
        whole = all(_whole(part[:100]) and _whole(part) for part in values)
        return Column(name, whole=whole), values
    cells = pl.concat([table[n].to_frame("cell") for n in names], how="vertical_relaxed")["cell"]
    if (found := read_labels(cells, MAX_CATEGORIES)) is None:
        raise InputError(
            f"column {name!r} has more than {MAX_CATEGORIES:,} different labels, which is the "
            "limit. Leave it out with `--ignore`."
        )
    labels, codes = found
    if len(labels) <= COMMON_LABELS:
        return Column(name, "category", labels), np.split(codes, len(names))
    present = ~np.isnan(codes)
    order = np.argsort(-np.bincount(codes[present].astype(int)), kind="stable")
    ranks = np.where(present, order.argsort()[np.nan_to_num(codes).astype(int)], np.nan)
    column = Column(name, "category", tuple(labels[i] for i in order), common=COMMON_LABELS)
    return column, np.split(ranks, len(names))


def _whole(values: Array) -> bool:
    return not (np.floor(values) < values).any()


def _holds_truth(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return cells.dtype == pl.Boolean
    spelled = {word for word in _TRUTH if word.isalpha() and len(word) > 1} | {"y", "n"}
    return all(
        (seen := set(words(part.unique()).drop_nulls().str.to_lowercase())) <= set(_TRUTH)
        and bool(seen & spelled)
        for part in (cells.drop_nulls().head(1000), cells)
    )


def _holds_numbers(table: Table, numbers: Numbers, name: str) -> bool:
    """A few words among many numbers are mistakes to report, not a sign of a category."""
    share = numbers.share(name)
    if not 0.5 <= share < 0.9:
        return share >= 0.9
    return table[name].n_unique() > _FEW_LABELS or table[name].str.contains(r"\d[.,]\d").any()
