"""Earlier values as columns. Their names say how to derive them, from a log or any other table."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.logs.tables.table import Table


def earlier_name(column: str, steps: int) -> str:
    return f"previous {column}" if steps == 1 else f"{column} {steps} steps ago"


def earlier_source(table: Table, name: str) -> tuple[str, int] | None:
    """Return the table's column of which this names an earlier value, and how many steps back."""
    found = re.fullmatch(r"(?is)previous (.+)|(.+) (\d{1,3}) steps ago", name)
    column = found and table.find(found[1] or found[2])
    return (column, int(found[3] or 1)) if found and column and int(found[3] or 1) else None


def is_derived(table: Table, name: str) -> bool:
    return table.find(name) is None and earlier_source(table, name) is not None


def history_names(table: Table, columns: Sequence[str], steps: int) -> list[str]:
    """Name the columns' earlier values, but for those that the table has already."""
    names = (earlier_name(column, back) for back in range(1, steps + 1) for column in columns)
    return [name for name in names if is_derived(table, name)]


def earlier_cells(table: Table, name: str, starts: Array, ahead: int = 0) -> pl.Series:
    """Return a derived column, or its value a step `ahead`. Before a run starts it is missing."""
    source = earlier_source(table, name)
    assert source is not None
    places, back = np.arange(len(table)), source[1] - ahead
    too_early = places - np.maximum.accumulate(places * starts) < back
    return table[source[0]].shift(back).set(pl.Series(too_early), None).alias(name)
