"""A table of decisions as Transitions."""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.checks.leaks import leaks
from basisforge.logs.checks.values import miscalibrated, sentinel_rewards
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.actions import (
    read_actions,
    read_costs,
    read_legal,
    read_probabilities,
    with_blank_actions,
)
from basisforge.logs.tables.clusters import cluster_column, with_clusters
from basisforge.logs.tables.context import date_doubts, read_context
from basisforge.logs.tables.episodes import Ordered, in_order
from basisforge.logs.tables.files import open_table
from basisforge.logs.tables.flow import Flow, flow_of
from basisforge.logs.tables.history import earlier_cells, earlier_source, history_names, is_derived
from basisforge.logs.tables.nested import spread_nested
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.roles import Roles, assign_roles
from basisforge.logs.tables.subsets import with_subsets
from basisforge.logs.tables.table import Table, Wanted
from basisforge.logs.tables.values import read_observation
from basisforge.transitions.assembly import Decisions, assemble
from basisforge.transitions.data import Transitions
from basisforge.transitions.names import name_key
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Column, Label, Schema

_NO_ACTION = (
    "the action is missing. If an empty cell stands for one, name it with `--blank-action LABEL`. "
    "`--blank-action skip` leaves such rows out"
)
_NO_REWARD = (
    "the reward is missing. If nothing was paid there, use `--blank-reward zero`. "
    "`--blank-reward skip` leaves such rows out"
)


class _Every:
    def __contains__(self, name: object) -> bool:
        return True


class _Observed(NamedTuple):
    columns: tuple[Column, ...]
    values: Array
    following: Array  # the next values, or a column's own where no other column gives them


def read_table_log(source: Any, options: LogOptions, from_arrays: bool = False) -> Transitions:
    """With `from_arrays` the format has said what each column is, so none is guessed or doubted."""
    table = open_table(source, options, wanted_names(options), kept_as_text(options))
    table = spread_nested(table, options)
    if not len(table):
        raise InputError("the table has no rows")
    return table_log(table, assign_roles(table, options, not from_arrays), options, from_arrays)


def wanted_names(options: LogOptions) -> Wanted:
    return [options.role_names("action"), options.role_names("reward")]


def kept_as_text(options: LogOptions) -> Container[str]:
    if options.usual_decimal == ",":
        return _Every()
    return {name_key(f"{prefix}{n}") for n in options.categorical for prefix in ("", "next")}


def table_log(
    table: Table,
    roles: Roles,
    options: LogOptions,
    from_arrays: bool = False,
    like: LogOrigin | None = None,
) -> Transitions:
    """`like` is how another piece of the same table was read."""
    table = with_blank_actions(table, roles.special["action"], options)
    ordered = in_order(table, roles, options)
    table, special = ordered.table, roles.special
    numbers = Numbers(table, options.decimal, options.missing)
    seen = _observed(table, roles, options)
    rewards = numbers.read(special["reward"]).to_numpy()
    rewards = np.nan_to_num(rewards) if options.blank_reward == "zero" else rewards
    flow = flow_of(ordered, roles, options, (seen.values, seen.following), rewards)
    flow = _without_blanks(table, roles, options, flow, rewards)
    labels, actions, edges = read_actions(table, numbers, special["action"], flow.usable, options)
    table.check(np.isnan(actions) & flow.usable, special["action"], _NO_ACTION)
    seen, earlier = _with_history(seen, ordered, roles, options, flow)

    actions = np.nan_to_num(actions).astype(np.int64)
    rows = Decisions(
        seen.values, actions, rewards, flow.terminated, flow.usable, flow.starts, flow.linked
    )
    if flow.has_next:
        rows = rows._replace(next_observations=seen.following)
    elif not flow.terminated.all():
        rows = rows._replace(censored=flow.censored)
    context = read_context(table, roles, options)
    rows = rows._replace(context=context.values, period=context.periods)
    rows = _with_choices(rows, table, roles, options, labels)
    data = replace(assemble(Schema(seen.columns, labels), rows), context_columns=context.columns)
    cluster = like.cluster if like else None if from_arrays else cluster_column(data)
    data = with_clusters(data, cluster)
    data, groups = with_subsets(data, table, flow.usable, roles, options)
    origin = LogOrigin(
        options=({"bands": edges} if edges else {}) | _found_decimal(table, roles, numbers),
        first_step=ordered.first_step if earlier else None,
        stride=ordered.stride if earlier else None,
        columns=roles.describe() | dict.fromkeys(earlier, "observation"),
        notes=[*flow.notes, *_cluster_notes(data, cluster)],
        unused_rows=_unused_rows(table, flow),
        doubts=_doubts(data, table, flow, roles, options, from_arrays),
        groups=groups,
        cluster=cluster,
    )
    rewards = data.rewards - read_costs(labels, options)[data.actions]
    return replace(data, rewards=rewards, log=origin)


def _found_decimal(table: Table, roles: Roles, numbers: Numbers) -> dict[str, str]:
    """A policy remembers a decimal comma, so that it reads `5.200` as its log did."""
    names = (*roles.observed, roles.special["reward"])
    spelled = any(table[name].dtype == pl.String and numbers.share(name) > 0.5 for name in names)
    return {"decimal": ","} if spelled and numbers.mark == "," else {}


def _cluster_notes(data: Transitions, cluster: str | None) -> Iterator[str]:
    if cluster:
        yield (
            f"The log gave one action to each of {data.unit_count:,} groups of {cluster!r}, so "
            "each group counts as one trial. That assumes that chance chose each group's action."
        )


def _without_blanks(
    table: Table, roles: Roles, options: LogOptions, flow: Flow, rewards: Array
) -> Flow:
    unused, usable = dict(flow.unused), flow.usable
    if options.blank_action == "skip":
        unused["no action"] = words(table[roles.special["action"]]).is_null().to_numpy()
        usable = usable & ~unused["no action"]
    if options.blank_reward == "skip":
        unused["no reward"] = np.isnan(rewards)
        usable = usable & ~unused["no reward"]
    table.check(np.isnan(rewards) & usable, roles.special["reward"], _NO_REWARD)
    return flow._replace(usable=usable, unused=unused)


def _unused_rows(table: Table, flow: Flow) -> dict[str, int]:
    """Count each row that makes no step under the first reason that holds for it."""
    counts, left = {"empty": table.empty_rows}, ~flow.usable
    for reason, rows in flow.unused.items():
        counts[reason], left = int((rows & left).sum()), left & ~rows
    return {reason: count for reason, count in counts.items() if count}


def _observed(table: Table, roles: Roles, options: LogOptions) -> _Observed:
    numbers, columns = Numbers(table, options.decimal, options.missing), []
    labelled = {table.named(name) for name in options.categorical if not is_derived(table, name)}
    # Column by column is the quick way to fill and to compare them.
    values = np.empty((2 if roles.following else 1, len(roles.observed), len(table)))
    for place, name in enumerate(roles.observed):
        names = [name, roles.following[name]] if name in roles.following else [name]
        column, read = read_observation(table, numbers, names, name in labelled)
        values[0, place], values[-1, place] = read[0], read[-1]
        columns.append(column)
    return _Observed(tuple(columns), values[0].T, values[-1].T)


def _with_history(
    seen: _Observed, ordered: Ordered, roles: Roles, options: LogOptions, flow: Flow
) -> tuple[_Observed, list[str]]:
    """Add the earlier values that `observations` names, and else those that `history` asks for."""
    table, action = ordered.table, roles.special["action"]
    starts = ordered.new_episode if options.one_step else flow.starts | ordered.after_gap
    names = [name for name in options.observations or () if is_derived(table, name)]
    if options.history and not names:
        if starts.all() or (options.one_step and "person" not in roles.special):
            raise InputError(
                "`history` needs rows that follow each other: use `--column episode=NAME`"
            )
        before, after = seen.values[:-1][~starts[1:]], seen.values[1:][~starts[1:]]
        same = np.isclose(before, after, rtol=0, atol=0, equal_nan=True).all(axis=0)
        changing = [roles.observed[place] for place in np.flatnonzero(~same)]
        names = history_names(table, [action, *changing], options.history)
    if not names:
        return seen, []
    labelled = {column.name for column in seen.columns if column.kind == "category"}
    labelled |= set() if options.bands else {action}
    following = {name: f"next {name}" for name in names}
    cells = [earlier_cells(table, name, starts) for name in names]
    cells += [earlier_cells(table, name, starts, 1).alias(following[name]) for name in names]
    categorical = [name for name in names if (earlier_source(table, name) or ("",))[0] in labelled]
    added = _observed(
        replace(table, frame=pl.DataFrame(cells)),
        Roles({}, names, following),
        options.model_copy(update={"categorical": categorical}),
    )
    values = np.hstack([seen.values, added.values]), np.hstack([seen.following, added.following])
    return _Observed((*seen.columns, *added.columns), *values), names


def _with_choices(
    rows: Decisions, table: Table, roles: Roles, options: LogOptions, labels: tuple[Label, ...]
) -> Decisions:
    """Add how likely each logged action was, and which others were legal."""
    if column := roles.special.get("action_probability"):
        numbers = Numbers(table, options.decimal)
        rows = rows._replace(probabilities=read_probabilities(table, numbers, column, rows.usable))
    if column := roles.special.get("legal_actions"):
        if options.bands:
            raise InputError(f"`bands` cannot go with the legal actions in {column!r}")
        legal = read_legal(table, column, labels)
        stray = ~legal[np.arange(len(table)), rows.actions] & rows.usable
        table.check(stray, column, "the logged action is not among the legal ones, {}")
        rows = rows._replace(legal=legal | ~legal.any(axis=1, keepdims=True))
    if column := roles.special.get("next_legal_actions"):
        legal = read_legal(table, column, labels)
        rows = rows._replace(next_legal=legal | ~legal.any(axis=1, keepdims=True))
    return rows


def _doubts(
    data: Transitions, table: Table, flow: Flow, roles: Roles, options: LogOptions, certain: bool
) -> list[str]:
    find = table.find if options.remembers("trust") else table.named
    trusted, doubts = set(map(find, options.trust)), list[str]()
    if (column := roles.special["reward"]) not in trusted:
        doubts += sentinel_rewards(data.rewards, table.rows[flow.usable], column)
    if (chances := roles.special.get("action_probability")) and chances not in trusted:
        doubts += miscalibrated(data, chances)
    if not certain and not options.observations:
        doubts += leaks(data, set(roles.observed) - trusted - roles.following.keys())
    if not certain:
        doubts += date_doubts(data, table, flow.usable, roles, options)
    return doubts
