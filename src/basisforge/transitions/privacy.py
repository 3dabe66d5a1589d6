"""The gate between a log and all that is written out: nothing passes that rests on few people.

Every learner, the summary and the verdict's words see a log only through `shareable`. These are the
usual means of statistical disclosure control: suppression, pooling and top-coding.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.rounding import rounded_outward
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.recoding import with_columns

OTHERS = "(others)"
_CROWD = 4  # times `min_episodes`. In a smaller log every action and number is that of a few.
_FEW_VALUES = 25  # a column with no more is cut between each two, and not at quantiles
_PROBE = 1_000  # steps, which are enough to show that most columns have many values


def shareable(data: Transitions, pool: bool = False) -> Transitions:
    """Return the steps without the labels, numbers and actions that too few people have.

    The steps of a rare action are left out or, with `pool`, counted under one further action.
    """
    if data.min_episodes == 1:
        return data
    data = _without_rare_labels(data)
    if data.people.max() + 1 < _CROWD * data.min_episodes:
        return data
    if changes := {
        place: common
        for place, column in enumerate(data.schema.columns)
        if column.kind != "category" and (common := _common_values(data, place)) is not None
    }:
        data = data.mapped(partial(_with_common_values, changes))
    common = data.episode_counts(data.actions, len(data.schema.actions)) >= data.min_episodes
    if common.all() or not common.any():
        return data
    return data.mapped(partial(_with_common_actions, common, pool))


def _without_rare_labels(data: Transitions) -> Transitions:
    columns = list(data.schema.columns)
    for place, column in enumerate(columns):
        if column.kind == "category":
            codes = np.nan_to_num(data.observations[data.state, place], nan=-1).astype(int)
            kept = data.episode_counts(codes, len(column.labels)) >= data.min_episodes
            labels = tuple(label for label, keep in zip(column.labels, kept, strict=True) if keep)
            common = column.common and min(column.common, len(labels))
            columns[place] = replace(column, labels=labels, common=common)
    return data if tuple(columns) == data.schema.columns else with_columns(data, tuple(columns))


def _common_values(data: Transitions, place: int) -> Array | None:
    """Return the only values that a column may keep, or None if it may keep all."""
    probe = data.observations[data.state[spaced(len(data), _PROBE)], place]
    if len(np.unique(probe)) > _FEW_VALUES and not np.isnan(probe).any():
        return None
    values = data.observations[data.state, place]
    present = ~np.isnan(values)
    if len(np.unique(data.people[present])) < data.min_episodes:
        return np.zeros(0) if present.any() else None
    if len(distinct := np.unique(values[present])) > _FEW_VALUES:
        return None
    codes = np.where(present, distinct.searchsorted(values), -1)
    kept = data.episode_counts(codes, len(distinct)) >= data.min_episodes
    return None if kept.all() else distinct[kept]


def _with_common_values(changes: dict[int, Array], part: Transitions) -> Transitions:
    """Each other value becomes the nearest common one, or else a missing one."""
    observations = part.observations[:].copy()
    rows = np.ones(len(observations), bool)
    rows[part.next_state[part.terminated]], rows[part.state] = False, True
    for place, common in changes.items():
        values = observations[rows, place]
        nearest = (
            common[((common[1:] + common[:-1]) / 2).searchsorted(values)] if len(common) else np.nan
        )
        observations[rows, place] = np.where(np.isnan(values), np.nan, nearest)
    return replace(part, observations=observations)


def _with_common_actions(common: Array, pool: bool, part: Transitions) -> Transitions:
    labels = tuple(label for label, keep in zip(part.schema.actions, common, strict=True) if keep)
    part = part if pool else part.only(common[part.actions])
    actions = np.where(common, common.cumsum() - 1, len(labels))[part.actions]
    legal = None
    if part.legal is not None:
        legal = np.column_stack(
            [part.legal[:, common], *[part.legal[:, ~common].any(axis=1)] * pool]
        )
        legal |= ~legal.any(axis=1, keepdims=True)
    schema = replace(part.schema, actions=labels + (OTHERS,) * pool, action_names=())
    return replace(part, schema=schema, actions=actions, legal=legal)


def shared_range(data: Transitions, values: Array) -> tuple[float, float] | None:
    """Return the rounded range of the steps' values, without the most extreme few people's."""
    people, present = data.people, ~np.isnan(values)
    lows, highs = np.full((2, people.max() + 1), np.inf)
    np.minimum.at(lows, people[present], values[present])
    np.minimum.at(highs, people[present], -values[present])
    if np.isfinite(lows).sum() < (least := data.min_episodes):
        return None
    low, high = (float(np.partition(each, least - 1)[least - 1]) for each in (lows, highs))
    return rounded_outward(low, -high) if low <= -high else None
