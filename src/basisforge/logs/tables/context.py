"""What was known before each decision, but is hidden from the policy: dates and named columns."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.dependence import LEVEL, added_share, r_squared
from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.roles import HOLDS_TIMES, Roles
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.times import holds_dates, read_days
from basisforge.logs.tables.values import read_observation
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Column

_SAME = 0.98  # of the reward's variance, past which a date only restates it
_STRETCHES = 10  # of a column of dates, between which the actions' shares are compared


class Context(NamedTuple):
    columns: tuple[Column, ...]
    values: Array | None  # (rows, columns)
    periods: Array | None  # each decision's day, or its own number where time is no date


def read_context(table: Table, roles: Roles, options: LogOptions) -> Context:
    numbers, periods = Numbers(table, options.decimal, options.missing), None
    labelled, found = set(map(table.find, options.categorical)), list[tuple[Column, Array]]()
    for name in roles.adjusted:
        if holds_dates(table[name]) and name not in labelled:
            found += _date_parts(name, read_days(table, name, options))
        else:
            column, (values,) = read_observation(table, numbers, [name], name in labelled)
            found.append((column, values))
    if roles.date:
        periods = read_days(table, roles.date, options)
        if holds_dates(table[roles.date]):
            found += _date_parts(roles.date, periods)
            periods = np.floor(periods)
        else:
            found.append((Column(roles.date, whole=not (periods % 1).any()), periods))
    if not found:
        return Context((), None, None)
    columns, parts = zip(*found, strict=True)
    return Context(columns, np.column_stack(parts), periods)


def _date_parts(name: str, days: Array) -> list[tuple[Column, Array]]:
    return [
        (Column(name, whole=True), np.floor(days)),
        (Column(f"the weekday of {name}", whole=True), np.floor(days) % 7),
        (Column(f"the hour of {name}"), days % 1 * 24),
    ]


def date_doubts(
    data: Transitions, table: Table, usable: Array, roles: Roles, options: LogOptions
) -> Iterator[str]:
    """Question a date that seems to follow the decision, or one that may be the decision's own."""
    trusted = set(map(table.find, options.trust))
    if roles.date:
        guessed = roles.date not in {*roles.special.values(), *trusted}
        days = read_days(table, roles.date, options)[usable]
        if guessed and np.ptp(days) and r_squared(data.rewards, np.nan_to_num(days)) > _SAME:
            yield (
                f"{roles.date!r} gives away the reward. If it is not the time of the decision, use "
                f'`--ignore "{roles.date}"`. If it is, use `--column "time={roles.date}"`.'
            )
        return
    rows = np.unique(data.units, return_index=True)[1]
    usual = 1.0 * (data.actions == np.bincount(data.actions).argmax())[rows]
    for name, why in roles.left_out.items():
        if why == HOLDS_TIMES and name not in trusted and not table[name].has_nulls():
            days = np.zeros(len(rows))
            with suppress(InputError):  # dates that cannot be read say nothing
                days = read_days(table, name, options)[usable][rows]
            edges = np.quantile(days, np.arange(1, _STRETCHES) / _STRETCHES)
            stretches = np.eye(_STRETCHES)[np.searchsorted(edges, days), 1:]
            if added_share(usual, np.ones((len(rows), 1)), stretches, LEVEL) > 0:
                yield (
                    f"the actions change with {name!r}, but no column is known to be the time of "
                    f'the decision. If this one is, use `--column "time={name}"`. If it is an '
                    f'earlier time, use `--adjust "{name}"`, and if a later, `--ignore "{name}"`.'
                )
