"""The columns about actions: which was taken, how likely it was, and which were legal."""

import re
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, choices
from basisforge.logs.options import MAX_ACTIONS, LogOptions
from basisforge.logs.tables.bands import in_bands, quantile_edges
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.values import read_labels
from basisforge.transitions.cells import label_index
from basisforge.transitions.names import name_key
from basisforge.transitions.recoding import action_costs
from basisforge.transitions.schema import Label

_MOST_AMOUNTS = 50
_BETWEEN = r"\s,;|\[\]'\""  # what may stand between two legal actions


class Actions(NamedTuple):
    labels: tuple[Label, ...]
    codes: Array  # NaN where a row has none
    edges: list[float] | None = None  # of the bands


def with_blank_actions(table: Table, column: str, options: LogOptions) -> Table:
    if options.blank_action in (None, "skip"):
        return table
    return table.with_columns([words(table[column]).fill_null(options.blank_action)])


def read_actions(
    table: Table, numbers: Numbers, column: str, usable: Array, options: LogOptions
) -> Actions:
    if options.bands:
        amounts = np.where(usable, numbers.read(column).to_numpy(), np.nan)
        table.check(np.isnan(amounts).all() & usable, column, "the action is missing")
        edges = quantile_edges(amounts) if options.bands == "auto" else options.bands
        return Actions(*in_bands(amounts, edges), edges)
    cells = table[column] if usable.all() else table[column].set(pl.Series(~usable), None)
    found = read_labels(cells, MAX_ACTIONS)
    if column not in map(table.find, options.categorical):
        _check_is_no_amount(numbers, column, len(found[0]) if found else MAX_ACTIONS, usable)
    if found is None:
        raise InputError(f"column {column!r} has more than the limit of {MAX_ACTIONS} actions")
    return Actions(*found)


def _check_is_no_amount(numbers: Numbers, column: str, count: int, usable: Array) -> None:
    """Many numbers are labels only if they count an environment's actions off, from 0 or 1."""
    if count <= min(_MOST_AMOUNTS, max(10, usable.sum() / 2)) or numbers.share(column) < 1:
        return
    values = numbers.read(column).to_numpy()[usable]
    counted = (
        name_key(column) == "action" and 0 <= np.nanmin(values) <= np.nanmax(values) < 2 * count
    )
    if (values % 1 > 0).any() or (count > _MOST_AMOUNTS and not counted):
        edges = ",".join(f"{edge:.12g}" for edge in quantile_edges(values))
        raise InputError(
            f"{column!r} looks like an amount, or a continuous action, and only discrete ones "
            f"work. Give bands: `--bands auto` would be `--bands {edges}`. If its numbers are only "
            f'names, use `--categorical "{column}"`.'
        )


def read_costs(labels: tuple[Label, ...], options: LogOptions) -> Array:
    for label in () if options.remembers("costs") else options.costs:
        if label_index(labels, label) < 0:
            raise InputError(f"costs: there is no action {label!r}. {choices(label, labels)}")
    return action_costs(options.costs, labels)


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
