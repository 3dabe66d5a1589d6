"""Columns that seem to be the episode or the step, though nobody said so.

Taking the rows as they come would then join steps that never followed each other.
"""

from contextlib import suppress

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions, names_an_identifier
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.roles import HOLDS_TIMES, Roles
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.times import read_steps

_MANY_GROUPS = 20


def check_for_episodes(table: Table, roles: Roles, options: LogOptions, starts: Array) -> None:
    """Refuse to run one episode on through the rows of several patients, machines or the like."""
    if "episode" in roles.special or roles.following or options.observations:
        return
    declared = set(map(table.find, options.categorical))
    for name in roles.observed:
        if name not in declared and _names_episodes(table[name], starts):
            raise InputError(
                f"{name!r} looks like an episode's name, but no column is the episode. Use "
                f'`--column "episode={name}"`. If one episode does span its values, leave it '
                "out with `--ignore`, or keep it with `--categorical`."
            )


def _names_episodes(cells: pl.Series, starts: Array) -> bool:
    """Say whether values that repeat, and never come back after an end, share an episode."""
    named = names_an_identifier(cells.name)
    if not named and cells.dtype.is_numeric():
        return False
    changes, count = np.diff(cells.rle_id().to_numpy()) != 0, cells.n_unique()
    in_runs = count == changes.sum() + 1 >= _MANY_GROUPS
    final = cells.is_last_distinct().to_numpy()[:-1][starts[1:]].all()
    shared = (changes & ~starts[1:]).any()
    return bool((named or in_runs) and count <= len(cells) / 2 and final and shared)


def check_for_steps(table: Table, roles: Roles, options: LogOptions, starts: Array) -> None:
    """Refuse rows that go back in time within an episode, as in an export with the newest first."""
    if "step" in roles.special or roles.following:
        return
    dated = [name for name, why in roles.left_out.items() if why == HOLDS_TIMES]
    for name in filter(None, [None if "time" in roles.special else roles.date, *dated]):
        back = np.zeros(len(table), bool)
        with suppress(InputError):  # dates that cannot be read say nothing about the order
            times = read_steps(table, Numbers(table, None), name, options.date_format)
            back[1:] = (times[1:] < times[:-1]) & ~starts[1:]
        cause = (
            f'{{}} is earlier than the row before. Order the rows with `--column "step={name}"`, '
            "or leave the column out with `--ignore`"
        )
        table.check(back, name, cause)
