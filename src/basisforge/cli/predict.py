"""`basisforge predict`: adding a policy's recommended action to each row of a table."""

import sys
from pathlib import Path
from typing import Any

import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.foundation.files import FORMULA_STARTS, atomic, inert
from basisforge.foundation.settings import located
from basisforge.policy.explanation import decisions
from basisforge.policy.linear import Policy
from basisforge.transitions.options import LogOptions
from basisforge.transitions.tables.cases import read_cases
from basisforge.transitions.tables.files import open_table


def predict(
    policy: Policy, path: Path, given: dict[str, Any], out: Path | None, explain: bool
) -> None:
    """Write the table as CSV, to `out` or to standard output, with its own cells as spelled."""
    with located():
        options = LogOptions(**given)
    if out and out.exists():
        raise InputError(f"{out} already exists. Remove it, or choose another name.")
    with located(str(path)):
        if not path.is_file():
            raise InputError("no such file")
        table = open_table(path, options, [[column.name] for column in policy.schema.columns])
        observations, legal = read_cases(table, policy.schema, options)
        labels = pl.Series(list(map(str, policy.schema.actions)))
        added = {"recommended_action": labels.gather(policy.choose(observations, legal))}
        if explain:
            added["because"] = pl.Series(
                list(map(str, decisions(policy, observations, legal))), dtype=pl.String
            )
        if taken := added.keys() & table.frame.columns:
            raise InputError(f"the table already has a column {taken.pop()!r}")
    frame = pl.DataFrame(list(map(_as_text, table.frame.with_columns(**added))))
    separator = table.separator or ","
    if out is None:
        sys.stdout.buffer.write(frame.write_csv(separator=separator).encode())
    else:
        with atomic(out) as scratch:
            frame.write_csv(scratch, separator=separator)


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        cells = pl.Series(cells.name, list(map(str, cells.to_list())))
    if cells.dtype == pl.String:
        risky = cells.filter(
            cells.str.contains(FORMULA_STARTS) & cells.cast(pl.Float64, strict=False).is_null()
        )
        cells = cells.replace({cell: inert(cell) for cell in risky.unique()})
    return cells.alias(str(inert(cells.name)))
