"""A table of new cases, read in the terms of an existing schema."""

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import MAX_ACTIONS, RememberedOptions
from basisforge.logs.tables.actions import legal_words, read_legal
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.roles import spread_nested, why_useless
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.values import read_flags, read_labels, read_observation
from basisforge.transitions.cells import cell_code, label_index
from basisforge.transitions.names import name_key
from basisforge.transitions.schema import Column, Schema


def read_cases(
    table: Table, schema: Schema, options: RememberedOptions
) -> tuple[Array, Array | None]:
    """Return each row's encoded observation, and its legal actions if the table has them."""
    if schema.image:
        raise InputError("this policy looks at images, which a table cannot hold")
    table, legal = spread_nested(table, options), None
    numbers = Numbers(table, options.decimal)
    values = [_values(table, numbers, column) for column in schema.columns]
    if column := _legal_column(table, options):
        legal = read_legal(table, column, schema.actions)
        table.check(~legal.any(axis=1), column, "{} has no action that the policy knows")
    return np.column_stack([np.empty((len(table), 0)), *values]), legal


def own_schema(table: Table, options: RememberedOptions, known: Schema | None = None) -> Schema:
    """Return the columns as a log would have them, and any actions that are named as legal.

    With a `known` schema, it is that one's columns that are found in the table.
    """
    table, actions = spread_nested(table, options), None
    numbers, labelled = Numbers(table, options.decimal), set(map(table.named, options.categorical))
    if legal := _legal_column(table, options):
        actions = read_labels(legal_words(table[legal]), MAX_ACTIONS)
    if known is not None:
        found = {column.name: column for column in known.columns if table.find(column.name)}
        others = [
            Column(name)
            for name in table.frame.columns
            if name_key(name) not in map(name_key, found)
        ]
        further = [
            label
            for label in (actions[0] if actions else ())
            if label_index(known.actions, label) < 0
        ]
        labels = sorted(
            [*known.actions, *further], key=lambda label: (isinstance(label, str), label)
        )
        return Schema((*found.values(), *others), tuple(labels))
    left_out = {legal, *map(table.find, options.ignore)}
    names = list(map(table.named, options.observations or ())) or [
        name
        for name in table.frame.columns
        if name not in left_out
        and (table[name].is_null().all() or not why_useless(table, numbers, name, None))
    ]
    columns = tuple(read_observation(table, numbers, [n], n in labelled)[0] for n in names)
    return Schema(columns, actions[0] if actions else ())


def _legal_column(table: Table, options: RememberedOptions) -> str | None:
    for name in options.columns.values():
        table.named(name)
    names, ignored = options.role_names("legal_actions"), set(map(name_key, options.ignore))
    if ignored & set(map(name_key, names)):
        return None
    found = next(filter(None, map(table.find, names)), None)
    if not found and options.origin.column_for("legal_actions"):
        raise InputError(
            f"the policy's log had its legal actions in the column {names[0]!r}, and this table "
            "has no such column. Name it with `--column legal_actions=NAME`, or allow every action "
            f'with `--ignore "{names[0]}"`.'
        )
    return found


def _values(table: Table, numbers: Numbers, column: Column) -> Array:
    name = table.named(column.name)
    if column.kind == "number":
        return numbers.read(name).to_numpy()
    if column.kind == "boolean":
        return read_flags(table, name)
    cells = table[name].cast(pl.String).fill_null("")
    codes = {cell: cell_code(name, column.kind, column.labels, cell) for cell in cells.unique()}
    return cells.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
