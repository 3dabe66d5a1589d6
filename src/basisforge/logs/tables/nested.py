"""Cells that hold several values: lists, records, and arrays that were printed as text."""

import re
from dataclasses import replace

import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.logs.options import MAX_COLUMNS, LogOptions
from basisforge.logs.tables.table import Table, column_names
from basisforge.transitions.names import name_key

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|inf"
_TYPE_NAMES = r"dtype=[\w.]+|(?:np\.)?(?:array|tensor|float\d+|int\d+)"
_PRINTED = rf"^\s*[\[(](?:{_NUMBER}|\.\.\.|[\s,()\[\]])+[\])]\s*$"
_SAMPLE, _MANY = 1_000, 50


def spread_nested(table: Table, options: LogOptions) -> Table:
    """Give each item of a list, and each field of a record, a column of its own."""
    whole = [*options.role_names("legal_actions"), *options.categorical]
    keep = {name_key(f"{side}{name}") for name in whole for side in ("", "next")}
    keep |= set(map(name_key, options.ignore))
    decision = set(map(name_key, (*options.role_names("action"), *options.role_names("reward"))))
    for cells in table.frame:
        if name_key(cells.name).removesuffix("s") in decision and cells.dtype in (
            pl.List,
            pl.Array,
        ):
            if (_as_lists(cells).list.len() > 1).any():
                raise InputError(
                    f"each row holds several values of {cells.name!r}, as a batch of steps does: "
                    "give each step a row of its own, with one action and one reward"
                )
    columns = []
    for cells in table.frame:
        key = name_key(cells.name)
        if key in keep:
            columns.append(cells)
        elif cells.dtype == pl.Struct:
            columns += [part.alias(f"{cells.name}_{part.name}") for part in cells.struct.unnest()]
        elif cells.dtype.is_nested():
            columns += _items(table, _as_lists(cells))
        elif key not in decision and _holds_printed_arrays(cells):
            cause = "{} was shortened when it was printed, so its values are lost"
            table.check(cells.str.contains("...", literal=True), cells.name, cause)
            numbers = cells.str.replace_all(_TYPE_NAMES, "").str.extract_all(_NUMBER)
            columns += _items(table, numbers.cast(pl.List(pl.Float64)))
        else:
            columns.append(cells)
    if [(c.name, c.dtype) for c in columns] == list(table.frame.schema.items()):
        return table
    column_names([cells.name for cells in columns])
    return spread_nested(replace(table, frame=pl.DataFrame(columns)), options)


def _as_lists(cells: pl.Series) -> pl.Series:
    return cells.arr.to_list() if cells.dtype == pl.Array else cells


def _items(table: Table, lists: pl.Series) -> list[pl.Series]:
    width = max(lists.list.len().drop_nulls().head(1), default=0)
    if (uneven := (lists.list.len() != width).fill_null(False)).any():
        row, cause = (
            table.rows[uneven.arg_max()],
            f"does not hold {width} values, as the first does",
        )
        raise InputError(f"row {row}, column {lists.name!r}: the cell {cause}")
    if width > MAX_COLUMNS:
        raise InputError(f"column {lists.name!r} is wider than the limit of {MAX_COLUMNS:,}")
    names = [f"{lists.name}_{i}" for i in range(width)] if width > 1 else [lists.name]
    return [lists.list.get(i, null_on_oob=True).alias(name) for i, name in enumerate(names)]


def _holds_printed_arrays(cells: pl.Series) -> bool:
    """Whole numbers that recur, such as a grid's `(1, 2)`, stay labels. `(5.00)` is an amount."""
    if cells.dtype != pl.String or not (first := cells.head(_SAMPLE).drop_nulls()).len():
        return False
    if not first[0].rstrip().endswith(("]", ")")):
        return False
    if re.fullmatch(r"\([^()\[\]]*\]|\[[^()\[\]]*\)", first[0].strip()):  # a band, as `(1, 2]`
        return False
    text = first.str.replace_all(_TYPE_NAMES, "")
    several = text.str.contains(r"\[|[\d.]\)?,?\s+\S")
    if not (text.str.contains(_PRINTED) & several).all():
        return False
    return text.str.contains(r"\.").any() or text.n_unique() >= max(_MANY, 0.95 * len(text))
