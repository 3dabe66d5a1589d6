"""A name suggests what a column is for. Where it could mean something else, the values decide."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.table import Table
from basisforge.logs.tables.times import looks_like_times
from basisforge.logs.tables.values import read_flags
from basisforge.transitions.names import name_key

_SAMPLE = 10_000
_NEXT = re.compile(r"new|next|tp1|prime|'")


def fits_role(table: Table, name: str, role: str, special: Mapping[str, str]) -> bool:
    """Say whether a column is what its name suggests, and not a temperature `T` or the like."""
    key = name_key(name)
    if key == "t" and role == "step":
        return looks_like_times(table[name]) or _counts_steps(table, name, special.get("episode"))
    if key in ("terminal", "terminals", "timeout", "timeouts", "done"):
        head = table.take(np.arange(min(len(table), _SAMPLE)))
        # A stray word among flags is a mistake to report, so most cells decide.
        common = head[name].drop_nulls().mode().sort().head(1)
        with suppress(InputError):
            read_flags(Table(common.to_frame(), head.rows), name)
            return not head[name].dtype.is_numeric() or head[name].drop_nulls().n_unique() <= 2
        return False
    if key in ("propensity", "propensityscore", "pscore"):
        numbers = Numbers(table, None)
        return (
            numbers.share(name) > 0.5
            and (numbers.read(name) > 1).sum() < len(table) / 2
            and (key != "pscore" or bool(numbers.read(name).is_between(0, 1, "right").all()))
        )
    return True


def _counts_steps(table: Table, name: str, episode: str | None) -> bool:
    """Steps rise from row to row or, in a shuffled table, by one stride once they are sorted."""
    numbers = Numbers(table, None)
    if numbers.share(name) <= 0.5:
        return False
    ids = table[episode] if episode else np.zeros(len(table))
    rows = pl.DataFrame({"id": ids, "step": numbers.read(name)})
    jumps = rows.select(pl.col("step").diff().over("id"))["step"].drop_nulls()
    if not episode:  # the count may start over, always from one value
        restarts = rows["step"].filter(rows["step"].diff() <= 0)
        if restarts.n_unique() <= 1 and (restarts == rows["step"].min()).all():
            return True
    if (jumps > 0).all() or (jumps < 0).all():
        return True
    strides = rows.sort("step").select(pl.col("step").diff().over("id"))["step"].drop_nulls()
    usual = strides.round_sig_figs(6).is_in(strides.round_sig_figs(6).mode().head(1).to_list())
    return bool((strides > 0).all() and usual.sum() >= 0.8 * len(strides))


def next_value_columns(table: Table) -> dict[str, str]:
    """Return each column of next values, with the column whose next values it holds.

    `next_x` always is. `new_x` or `x_next` is only if it mostly holds the following row's `x`.
    """
    names, found = {name_key(name): name for name in table.frame.columns}, {}
    head = table.frame.head(_SAMPLE)
    for key, later in names.items():
        if (own := names.get(_NEXT.sub("", key, count=1), later)) == later:
            continue
        if key == f"next{name_key(own)}":
            found[later] = own
        elif f"next{name_key(own)}" not in names and head[own].dtype == head[later].dtype:
            changes = head[own].shift(-1) != head[own]
            if (head[own].shift(-1) == head[later]).filter(changes).sum() > changes.sum() / 2:
                found[later] = own
    return found
