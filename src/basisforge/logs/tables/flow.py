"""Which of a table's rows lead to which, and which of them make a step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.episodes import Ordered, end_flags
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.one_step import check_for_people, rows_are_apart
from basisforge.logs.tables.resets import automatic_resets
from basisforge.logs.tables.roles import Roles
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.unnamed_roles import check_for_episodes, check_for_steps
from basisforge.transitions.assembly import same_rows

RESET = "only a reset of the environment"
CROSSING = "the next observation is another episode's first"
LAST = "only an episode's last observation"


class Flow(NamedTuple):
    """A flag for each row, as `Decisions` takes them."""

    starts: Array
    terminated: Array
    linked: Array
    usable: Array
    censored: Array  # the record does not show what followed
    has_next: bool  # whether the `next_` columns give every row its whole next observation
    notes: list[str]
    unused: dict[str, Array]  # each reason for which a row makes no step


def flow_of(
    ordered: Ordered, roles: Roles, options: LogOptions, values: tuple[Array, Array], rewards: Array
) -> Flow:
    """`values` are each row's observation and its next one, as far as columns give that."""
    (table, starts, after_gap, *_), (observations, following) = ordered, values
    if rows_are_apart(ordered, roles, options, observations):
        every = np.ones(len(table), bool)
        check_for_people(table, roles, options)
        return Flow(every, every, ~every, every, ~every, False, [], {})
    paired = [i for i, name in enumerate(roles.observed) if name in roles.following]
    others = np.delete(np.arange(len(roles.observed)), paired)
    pairs = paired if len(others) else slice(None)
    leads_on = np.r_[same_rows(following[:-1, pairs], observations[1:, pairs]), False]
    terminated, truncated = end_flags(table, roles)
    resets, crossing = automatic_resets(
        observations[:, pairs] if paired else observations,
        following[:, pairs] if paired else None,
        leads_on,
        rewards,
        terminated | truncated,
    )
    after_end, final_state = np.roll(terminated | truncated, 1), np.zeros(len(table), bool)
    starts = starts | resets | np.roll(resets, 1)
    if "episode" in roles.special:
        final_state = _check_after_end(table, roles, after_end & ~starts)
    else:
        starts = starts | after_end | ~np.roll(leads_on, 1)
    check_for_episodes(table, roles, options, starts)
    check_for_steps(table, roles, options, starts)
    last = np.roll(starts, -1)
    unflagged = last & ~terminated & ~truncated & ~final_state & ~resets
    terminated |= _unflagged_terminate(table, roles, options, unflagged)
    if terminated.all():
        check_for_people(table, roles, options)
    linked = leads_on & ~last & ~np.roll(after_gap, -1)
    # A column without a `next_` twin can be carried over only if it never changes in an episode.
    has_next = bool(paired) and bool(
        same_rows(following[:-1, others], observations[1:, others])[~last[:-1]].all()
    )
    unused = {
        RESET: resets,
        CROSSING: crossing & ~terminated,
        LAST: final_state,
    }
    censored = ~(terminated | linked | has_next)
    unused[LAST] |= censored & _incomplete(table, roles, options, rewards)
    usable = ~np.any(list(unused.values()), axis=0)
    notes = [] if has_next else list(_notes(roles, after_gap))
    return Flow(starts, terminated, linked, usable, censored, has_next, notes, unused)


def _incomplete(table: Table, roles: Roles, options: LogOptions, rewards: Array) -> Array:
    """Flag the rows that lack an action, a reward or, where the log has those, a probability."""
    lacking = np.isnan(rewards) | words(table[roles.special["action"]]).is_null().to_numpy()
    if column := roles.special.get("action_probability"):
        lacking |= ~(Numbers(table, options.decimal).read(column).to_numpy() > 0)
    return lacking


def _notes(roles: Roles, after_gap: Array) -> Iterator[str]:
    if roles.following:
        yield "Only some columns have a `next_` column, so next values come from the next row."
    if after_gap.any():
        yield (
            f"{after_gap.sum():,} jumps in {roles.special['step']!r} were taken as missing rows, "
            "not as transitions. If no rows are missing, use `--gaps ignore`."
        )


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
            "`--column terminated=NAME`. If each row is a decision of its own, use `--one-step`."
            + ("" if "episode" in roles.special else " Episodes go by `--column episode=NAME`.")
        )
    return unflagged & (options.ends == "terminated")
