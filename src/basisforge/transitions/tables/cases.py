"""A table of new cases, read in the terms of an existing schema."""

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.transitions.cells import cell_code
from basisforge.transitions.options import LogOptions
from basisforge.transitions.schema import Column, Schema
from basisforge.transitions.tables.actions import read_legal
from basisforge.transitions.tables.numbers import Numbers
from basisforge.transitions.tables.roles import role_names, spread_nested
from basisforge.transitions.tables.table import Table
from basisforge.transitions.tables.values import read_flags


def read_cases(table: Table, schema: Schema, options: LogOptions) -> tuple[Array, Array]:
    """Return each row's encoded observation and its legal actions."""
    if schema.image:
        raise InputError("this policy looks at images, which a table cannot hold")
    table, legal = spread_nested(table, options), np.ones((len(table), len(schema.actions)), bool)
    numbers = Numbers(table, options.decimal)
    values = [_values(table, numbers, column) for column in schema.columns]
    if column := table.find(role_names(options, "legal_actions")[0]):
        legal = read_legal(table, column, schema.actions)
        table.check(~legal.any(axis=1), column, "{} has no action that the policy knows")
    return np.column_stack(values), legal


def _values(table: Table, numbers: Numbers, column: Column) -> Array:
    name = table.named(column.name)
    if column.kind == "number":
        return numbers.read(name).to_numpy()
    if column.kind == "boolean":
        return read_flags(table, name)
    cells = table[name].cast(pl.String).fill_null("")
    codes = {cell: cell_code(name, column.kind, column.labels, cell) for cell in cells.unique()}
    return cells.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
