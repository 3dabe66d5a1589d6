"""Putting a table's rows in order, and finding where its episodes begin and end."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.roles import Roles
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.times import read_steps
from basisforge.logs.tables.values import read_flags
from basisforge.transitions.data import MIN_EPISODES
from basisforge.transitions.names import name_key


class Ordered(NamedTuple):
    table: Table
    new_episode: Array  # by the episode and step columns alone; or the person, where rows are apart
    after_gap: Array
    steps: Array | None = None  # where a column gives them
    stride: float | None = None  # the usual jump between those, or 0 if there is none

    @property
    def first_step(self) -> float | None:
        """The step at which most episodes begin, if they share one."""
        if self.steps is None:
            return None
        firsts = self.steps[self.new_episode]
        return (
            float(firsts.min())
            if np.mean(firsts == firsts.min()) > 0.5 and len(firsts) >= 2 * MIN_EPISODES
            else None
        )


def in_order(
    table: Table, roles: Roles, options: LogOptions, stride: float | None = None
) -> Ordered:
    """Sort the rows by episode and step. `stride` is the interval of a policy's own log."""
    episode, step = roles.special.get("episode"), roles.special.get("step")
    if apart := options.one_step:
        episode, step = roles.special.get("person"), step or roles.special.get("time")
    ids = episode_numbers(table, episode) if episode else np.zeros(len(table), np.int64)
    if not apart and (person := roles.special.get("person")):
        # Each person's episodes may be counted from the same start.
        pairs = pl.DataFrame({"person": episode_numbers(table, person), "episode": ids})
        ids = pairs.to_struct().rank("dense").to_numpy().astype(np.int64)
    steps = np.arange(len(table))
    if step:
        steps = read_steps(table, Numbers(table, options.decimal), step, options.date_format)
        if not episode and not apart and pl.Series(steps).n_unique() < len(steps):
            order = np.argsort(ids, kind="stable")
            table, ids, steps = table.take(order), ids[order], steps[order]
            ids = np.cumsum(np.r_[True, (steps[1:] <= steps[:-1]) | (ids[1:] != ids[:-1])])
    if ((ids[1:] < ids[:-1]) | ((ids[1:] == ids[:-1]) & (steps[1:] < steps[:-1]))).any():
        order = np.lexsort((steps, ids))
        table, ids, steps = table.take(order), ids[order], steps[order]
    new = np.r_[True, ids[1:] != ids[:-1]]
    jumps = np.diff(steps, prepend=steps[0])
    if apart:
        return Ordered(table, new, np.zeros(len(table), bool))
    if not step:
        return Ordered(table, new, np.zeros(len(table), bool))
    table.check((jumps == 0) & ~new, step, "the episode has the step {} twice")
    stride = _stride(jumps[~new]) if stride is None else stride
    gaps = (jumps > 1.5 * stride) & ~new & (stride > 0 and options.gaps == "break")
    return Ordered(table, new, gaps, steps, stride)


def episode_numbers(table: Table, column: str) -> Array:
    cells = table[column]
    if not cells.dtype.is_numeric():
        text = words(cells)
        whole = text.cast(pl.Int64, strict=False)
        cells = whole if whole.null_count() == text.null_count() else text.rank("dense")
    table.check(np.isnan(cells.to_numpy()), column, "the episode or person is missing")
    return cells.to_numpy()


def _stride(jumps: Array) -> float:
    """Return the usual jump between steps, or 0 where they come at irregular times."""
    if len(jumps) == 0:
        return 0.0
    usual = np.quantile(jumps, 0.25, method="lower")
    return float(usual) if np.isclose(jumps, usual, rtol=0.11, atol=0).mean() >= 0.5 else 0.0


def end_flags(table: Table, roles: Roles) -> tuple[Array, Array]:
    """Return the rows flagged as terminated, and those flagged as truncated."""
    terminated, truncated = (
        read_flags(table, roles.special[role]) == 1
        if role in roles.special
        else np.zeros(len(table), bool)
        for role in ("terminated", "truncated")
    )
    # By Gym's older convention `done` is also set at a time limit.
    if name_key(roles.special.get("terminated")) == "done":
        terminated &= ~truncated
    return terminated, truncated
