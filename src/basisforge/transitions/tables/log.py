"""A table of decisions as Transitions."""

from dataclasses import replace
from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.transitions.assembly import Decisions, assemble, same_rows
from basisforge.transitions.data import Transitions
from basisforge.transitions.options import LogOptions, name_key
from basisforge.transitions.schema import Column, Schema
from basisforge.transitions.tables.actions import read_actions, read_legal, read_probabilities
from basisforge.transitions.tables.episodes import end_flags, in_order
from basisforge.transitions.tables.files import open_table
from basisforge.transitions.tables.numbers import Numbers, words
from basisforge.transitions.tables.roles import Roles, assign_roles, role_names, spread_nested
from basisforge.transitions.tables.table import Table
from basisforge.transitions.tables.unnamed_roles import check_for_episodes, check_for_steps
from basisforge.transitions.tables.values import read_observation


def read_table_log(source: Any, options: LogOptions) -> Transitions:
    wanted = [role_names(options, "action"), role_names(options, "reward")]
    as_text = {name_key(f"{prefix}{n}") for n in options.categorical for prefix in ("", "next")}
    table = spread_nested(open_table(source, options, wanted, as_text), options)
    if not len(table):
        raise InputError("the table has no rows")
    roles = assign_roles(table, options)
    table, new_episode, after_gap = in_order(table, roles, options)
    numbers, special = Numbers(table, options.decimal), roles.special
    columns, observations, following = _observations(table, numbers, roles, options)

    paired = [i for i, name in enumerate(roles.observed) if name in roles.following]
    pairs = slice(None) if len(paired) == len(columns) else paired
    leads_on = np.r_[same_rows(following[:-1, pairs], observations[1:, pairs]), False]
    terminated, truncated = end_flags(table, roles)
    flagged = np.roll(terminated | truncated, 1)
    if "episode" in special:
        starts, final_state = new_episode, _check_after_end(table, roles, flagged & ~new_episode)
    else:
        starts = new_episode | flagged | ~np.roll(leads_on, 1)
        final_state = np.zeros(len(table), bool)
    check_for_episodes(table, roles, options, starts)
    check_for_steps(table, roles, options, starts)
    last = np.roll(starts, -1)
    terminated |= _unflagged_terminate(
        table, roles, options, last & ~terminated & ~truncated & ~final_state
    )

    notes = []
    linked = leads_on & ~last & (~np.roll(after_gap, -1))
    # A column without a `next_` twin can be carried over only if it never changes in an episode.
    others = np.delete(np.arange(len(columns)), paired)
    complete = (
        bool(paired)
        and same_rows(following[:-1, others], observations[1:, others])[~last[:-1]].all()
    )
    if paired and not complete:
        notes.append(
            "Only some columns have a `next_` column, so next values come from the next row."
        )
    if after_gap.any() and not complete:
        notes.append(
            f"{after_gap.sum():,} jumps in {special['step']!r} were taken as missing rows, not as "
            "transitions. If no rows are missing, use `--gaps ignore`."
        )
    usable = (terminated | linked | complete) & ~final_state
    labels, actions = read_actions(table, numbers, special["action"], usable)
    rewards = numbers.read(special["reward"]).to_numpy()
    table.check(np.isnan(rewards) & usable, special["reward"], "the reward is missing")
    rows = Decisions(
        observations,
        actions,
        rewards,
        terminated,
        usable,
        starts,
        linked,
        following if complete else None,
    )
    if column := special.get("action_probability"):
        rows = rows._replace(probabilities=read_probabilities(table, numbers, column, usable))
    if column := special.get("legal_actions"):
        legal = read_legal(table, column, labels)
        stray = ~legal[np.arange(len(table)), actions] & usable
        table.check(stray, column, "the logged action is not among the legal ones, {}")
        rows = rows._replace(legal=legal | ~legal.any(axis=1, keepdims=True))
    reading = {"rows": len(table), "columns": roles.describe(), "notes": notes}
    return replace(assemble(Schema(columns, labels), rows), provenance=reading)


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


def _check_after_end(table: Table, roles: Roles, after_end: Array) -> Array:
    """Allow a row after an episode's end only if it has no action, and so holds the final state."""
    if after_end.any():
        column = roles.special["action"]
        acts = words(table[column]).is_not_null().to_numpy()
        cause = "episode {} goes on after a row that is flagged as its end"
        table.check(after_end & acts, roles.special["episode"], cause)
    return after_end


def _unflagged_terminate(
    table: Table, roles: Roles, options: LogOptions, unflagged: Array
) -> Array:
    if options.ends is None and "terminated" not in roles.special and unflagged.any():
        raise InputError(
            "no column says whether the episode that stops at row "
            f"{table.rows[unflagged.argmax()]} really ended. Use `--ends terminated` if episodes "
            "run to their end, `--ends truncated` if the record just stops, or "
            "`--column terminated=NAME`."
            + ("" if "episode" in roles.special else " Episodes go by `--column episode=NAME`.")
        )
    return unflagged & (options.ends == "terminated")
