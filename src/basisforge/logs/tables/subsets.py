"""Whose each episode is, which episodes are the latest, and which group each belongs to."""

from dataclasses import replace

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.bands import in_bands, quantile_edges
from basisforge.logs.tables.episodes import episode_numbers
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.roles import Roles
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.times import read_steps
from basisforge.logs.tables.values import read_labels
from basisforge.transitions.data import Transitions

_MOST_GROUPS, _MOST_NUMBERS = 50, 12


def with_subsets(
    data: Transitions, table: Table, usable: Array, roles: Roles, options: LogOptions
) -> tuple[Transitions, list[str]]:
    """Return the steps with their `person`, `later` and `group`, and the groups' names."""
    names: list[str] = []
    if column := roles.special.get("person"):
        data = replace(data, person=np.unique_inverse(episode_numbers(table, column)[usable])[1])
    if options.future:
        data = replace(
            data, later=_latest(data, _times(table, roles, options)[usable], options.future)
        )
    if options.by:
        names, codes = _groups(table, table.named(options.by), options)
        names, group = _without_rare(data, names, codes[usable][data.first_steps], options)
        data = replace(data, group=group[data.episode])
    return data, names


def _times(table: Table, roles: Roles, options: LogOptions) -> Array:
    column = roles.date or (roles.special.get("step") if options.one_step else None)
    if column is None:
        raise InputError(
            "`future` needs to know when each episode began. Name a column of dates, or of numbers "
            "that grow with time, with `--column time=NAME`."
        )
    return read_steps(table, Numbers(table, options.decimal), column, options.date_format)


def _latest(data: Transitions, times: Array, share: float) -> Array:
    """Flag the units that began last. Those that began together stay together."""
    units = data.units
    began = np.full(units.max() + 1, times.max())
    np.minimum.at(began, units, times)
    starts, counts = np.unique(began[units[data.first_steps]], return_counts=True)
    if len(starts) == 1:
        raise InputError("`future` needs episodes that began at different times, and these did not")
    after = 1 - counts.cumsum()[:-1] / data.episodes
    return (began > starts[np.abs(after - share).argmin()])[units]


def _groups(table: Table, column: str, options: LogOptions) -> tuple[list[str], Array]:
    numbers, found = Numbers(table, options.decimal, options.missing), None
    amounts = numbers.share(column) >= 0.9 and column not in map(table.find, options.categorical)
    edges = next((e for name, e in options.cuts.items() if table.find(name) == column), None)
    if not edges:
        found = read_labels(table[column], _MOST_NUMBERS if amounts else _MOST_GROUPS)
    if found is None and amounts:
        values = numbers.read(column).to_numpy()
        found = in_bands(values, edges or quantile_edges(values))
    if found is None:
        raise InputError(f"by: {column!r} has more than the limit of {_MOST_GROUPS} groups")
    labels, codes = found
    return [*map(str, labels), "(missing)"], np.nan_to_num(codes, nan=len(labels)).astype(np.int64)


def _without_rare(
    data: Transitions, names: list[str], codes: Array, options: LogOptions
) -> tuple[list[str], Array]:
    """Pool the groups of so few people that their names could point to one."""
    kept = data.episode_counts(codes[data.episode], len(names)) >= options.min_episodes
    places = np.where(kept, kept.cumsum() - 1, kept.sum())
    return [*(name for name, keep in zip(names, kept, strict=True) if keep), "(others)"], places[
        codes
    ]
