"""A table of new cases, read in the terms of an existing schema."""

import warnings
from collections.abc import Sequence

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import MAX_ACTIONS, RememberedOptions
from basisforge.logs.tables.actions import legal_words, read_legal, with_blank_actions
from basisforge.logs.tables.episodes import end_flags, in_order
from basisforge.logs.tables.history import earlier_cells, history_names, is_derived
from basisforge.logs.tables.nested import spread_nested
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.roles import special_roles, why_useless
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.values import read_flags, read_labels, read_observation
from basisforge.transitions.cells import cell_code
from basisforge.transitions.names import name_key
from basisforge.transitions.recoding import further_labels, in_label_order
from basisforge.transitions.schema import Column, Schema


def read_cases(
    table: Table, schema: Schema, options: RememberedOptions
) -> tuple[Array, Array | None]:
    """Return each row's encoded observation, and its legal actions if the table has them."""
    if schema.image:
        raise InputError("this policy looks at images, which a table cannot hold")
    names, legal = [column.name for column in schema.columns], None
    table = with_earlier_values(spread_nested(table, options), names, options, warn=True)
    numbers = Numbers(table, options.decimal, options.missing)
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
    names = [column.name for column in known.columns] if known else options.observations
    table = with_earlier_values(table, names, options)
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
        further = further_labels(actions[0] if actions else (), known.actions)
        return Schema((*found.values(), *others), in_label_order([*known.actions, *further]))
    left_out = {legal, *map(table.find, options.ignore)}
    names = list(map(table.named, names or ())) or [
        name
        for name in table.frame.columns
        if name not in left_out
        and (table[name].is_null().all() or not why_useless(table, numbers, name, None))
    ]
    columns = tuple(read_observation(table, numbers, [n], n in labelled)[0] for n in names)
    return Schema(columns, actions[0] if actions else ())


def with_earlier_values(
    table: Table, names: Sequence[str] | None, options: RememberedOptions, warn: bool = False
) -> Table:
    """Add the named columns that are earlier values of others, or those of `history`."""
    derived = [name for name in names or () if is_derived(table, name)]
    if not derived and (names is not None or not options.history):
        return table
    roles = special_roles(table, options, set(map(table.find, options.ignore)))
    for role in ("episode", "person", "step"):
        if (name := options.origin.column_for(role)) and role not in roles.special:
            raise InputError(f"earlier values are found by the column {name!r}, which is not there")
    if not options.origin.columns and not {"episode", "person"} & roles.special.keys():
        raise InputError("earlier values need each row's episode: use `--column episode=NAME`")
    action = roles.special.get("action")
    source = with_blank_actions(table, action, options) if action else table
    ordered = in_order(source, roles, options, options.origin.stride)
    first = options.origin.first_step
    if warn and first is not None and ordered.steps is not None:
        if late := np.count_nonzero(ordered.new_episode & (ordered.steps > first)):
            warnings.warn(
                f"the history of {late:,} episodes is missing: their first rows here come after "
                f"step {first:g}, and are advised as if nothing were known of earlier steps. Add "
                "their earlier rows.",
                stacklevel=2,
            )
    starts = ordered.new_episode | ordered.after_gap
    if not options.one_step:
        starts |= np.roll(np.any(end_flags(ordered.table, roles), axis=0), 1)
    if names is None:
        derived = history_names(table, table.frame.columns, options.history)
    back = np.argsort(ordered.table.rows)
    return table.with_columns(earlier_cells(ordered.table, name, starts)[back] for name in derived)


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
