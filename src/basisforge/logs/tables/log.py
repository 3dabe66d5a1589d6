"""A table of decisions as Transitions."""

from dataclasses import replace
from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.actions import read_actions, read_legal, read_probabilities
from basisforge.logs.tables.episodes import in_order
from basisforge.logs.tables.files import open_table
from basisforge.logs.tables.flow import flow_of
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.roles import Roles, assign_roles, spread_nested
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.values import read_observation
from basisforge.transitions.assembly import Decisions, assemble
from basisforge.transitions.data import Transitions
from basisforge.transitions.names import name_key
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Column, Schema


def read_table_log(source: Any, options: LogOptions) -> Transitions:
    wanted = [options.role_names("action"), options.role_names("reward")]
    as_text = {name_key(f"{prefix}{n}") for n in options.categorical for prefix in ("", "next")}
    table = spread_nested(open_table(source, options, wanted, as_text), options)
    if not len(table):
        raise InputError("the table has no rows")
    roles = assign_roles(table, options)
    ordered = in_order(table, roles, options)
    table = ordered.table
    numbers, special = Numbers(table, options.decimal), roles.special
    columns, observations, following = _observations(table, numbers, roles, options)

    flow = flow_of(ordered, roles, options, observations, following)
    usable = flow.usable
    labels, actions = read_actions(table, numbers, special["action"], usable)
    rewards = numbers.read(special["reward"]).to_numpy()
    table.check(np.isnan(rewards) & usable, special["reward"], "the reward is missing")
    rows = Decisions(
        observations, actions, rewards, flow.terminated, usable, flow.starts, flow.linked
    )
    if flow.has_next:
        rows = rows._replace(next_observations=following)
    if column := special.get("action_probability"):
        rows = rows._replace(probabilities=read_probabilities(table, numbers, column, usable))
    if column := special.get("legal_actions"):
        legal = read_legal(table, column, labels)
        stray = ~legal[np.arange(len(table)), actions] & usable
        table.check(stray, column, "the logged action is not among the legal ones, {}")
        rows = rows._replace(legal=legal | ~legal.any(axis=1, keepdims=True))
    if column := special.get("next_legal_actions"):
        legal = read_legal(table, column, labels)
        rows = rows._replace(next_legal=legal | ~legal.any(axis=1, keepdims=True))
    origin = LogOrigin(columns=roles.describe(), notes=flow.notes)
    return replace(assemble(Schema(columns, labels), rows), log=origin)


def _observations(
    table: Table, numbers: Numbers, roles: Roles, options: LogOptions
) -> tuple[tuple[Column, ...], Array, Array]:
    """Return the columns, their values, and their next values (their own where there are none)."""
    labelled, columns = set(map(table.named, options.categorical)), []
    # Column by column is the quick way to fill and to compare them.
    values = np.empty((2 if roles.following else 1, len(roles.observed), len(table)))
    for place, name in enumerate(roles.observed):
        names = [name, roles.following[name]] if name in roles.following else [name]
        column, read = read_observation(table, numbers, names, name in labelled)
        values[0, place], values[-1, place] = read[0], read[-1]
        columns.append(column)
    return tuple(columns), values[0].T, values[-1].T
