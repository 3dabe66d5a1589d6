"""Finding the day, the store or other group to which the log gave one action throughout."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Column

_LEAST_GROUPS = 10  # with fewer, an action for each group is a fixed rule and no experiment
_SLIPS = 0.05  # of the disagreements within groups that chance would give
_LEAST_PAIRS = 30  # of neighbours within a group, on which that share rests
_PROBE = 2_000  # steps, which are enough to rule most columns out


def cluster_column(data: Transitions) -> str | None:
    """Return the column with the fewest groups among those that fix the action."""
    shares = np.bincount(data.actions) / len(data)
    by_chance, found = 1 - shares @ shares, dict[str, int]()
    for column, values in _candidates(data):
        differ = _neighbours_differ(values[:_PROBE], data.actions[:_PROBE])
        if differ.sum() > max(by_chance * len(differ) / 2, _LEAST_PAIRS):
            continue
        differ = _neighbours_differ(values, data.actions)
        groups = len(data) - len(differ)
        if groups < _LEAST_GROUPS or by_chance * len(differ) < _LEAST_PAIRS:
            continue
        mixed = np.random.default_rng(0).permutation(len(data))  # a table may be sorted by action
        differ = _neighbours_differ(values[mixed], data.actions[mixed])
        lasts = np.array_equal(values, values[data.first_steps][data.episode], equal_nan=True)
        if lasts and differ.mean() < _SLIPS * by_chance and 2 * groups <= data.episodes:
            found[column.name] = groups
    return min(found, key=lambda name: found[name], default=None)


def with_clusters(data: Transitions, name: str | None) -> Transitions:
    """Each step's cluster is its value in that column, which any piece of a table agrees on."""
    for column, values in _candidates(data):
        if column.name == name:
            return replace(data, cluster=np.nan_to_num(values, nan=-1).astype(np.int64))
    return data


def _candidates(data: Transitions) -> Iterator[tuple[Column, Array]]:
    for columns, rows in (
        (data.context_columns, data.context),
        (data.schema.columns, data.observations),
    ):
        for place, column in enumerate(columns):
            if rows is not None and (column.whole or column.kind == "category"):
                yield column, rows[:][data.state, place]


def _neighbours_differ(groups: Array, actions: Array) -> Array:
    """For each step that follows another of its group, say whether their actions differ."""
    order = np.argsort(groups, kind="stable")
    return (np.diff(actions[order]) != 0)[np.diff(groups[order]) == 0]
