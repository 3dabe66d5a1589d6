"""`predict`: a policy's recommended action for each row of a table."""

import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.foundation.settings import located
from basisforge.logs.options import RememberedOptions
from basisforge.logs.remembering import as_remembered
from basisforge.logs.tables.cases import own_schema, read_cases
from basisforge.logs.tables.files import as_polars, open_table
from basisforge.logs.tables.table import Table
from basisforge.policy.card import Card
from basisforge.policy.explanation import decisions
from basisforge.policy.function import FunctionPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.matching import is_bare, opened
from basisforge.policy.protocol import Function, Policy, PolicyLike
from basisforge.transitions.schema import Schema


def predict(policy: PolicyLike, table: Any, *, explain: bool = False, **options: Any) -> Any:
    """Add the recommended action to each row of a table.

    Columns are matched by name, and a column of legal actions binds.

    Args:
        policy: a policy, its file, or a function of one observation by column names.
        table: a pandas or Polars DataFrame, or the path of a table.
        explain: also add `because`, with what decided.
        options: a log's options, over those that the policy remembers of its own log.

    Returns:
        The table with the column `recommended_action`. A pandas DataFrame gives one of its own
        kind, and anything else a Polars DataFrame, with a file's cells as they were spelled.

    Example:
        >>> rule = lambda row: "high" if row["fever"] > 39 else "low"
        >>> basisforge.predict(rule, "data/clinic.csv")["recommended_action"][0]
        'low'
    """
    read, added = advice(policy, table, explain, options)
    if hasattr(table, "iloc"):
        return table.assign(**{cells.name: cells.to_numpy() for cells in added})
    return (table if isinstance(table, pl.DataFrame) else read.frame).with_columns(added)


def advice(
    policy: PolicyLike, source: Any, explain: bool, options: dict[str, Any]
) -> tuple[Table, list[pl.Series]]:
    """Return a table as it was read, and the columns to add to it."""
    found = opened(policy)
    if explain and not isinstance(found, LinearPolicy):
        raise InputError("only a learned policy or a card can explain its actions")
    origin = found.log if isinstance(found, LinearPolicy) else None
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with located(str(path or "the table")):
        if path and not path.is_file():
            raise InputError("no such file")
        return as_remembered(partial(_advise, found, path or source, explain), origin, options)


def _advise(
    policy: Policy | Function, source: Any, explain: bool, options: RememberedOptions
) -> tuple[Table, list[pl.Series]]:
    if isinstance(source, Path):
        columns = policy.schema.columns if isinstance(policy, Policy) else ()
        table = open_table(source, options, [[column.name] for column in columns])
    else:
        frame = as_polars(source)  # every row keeps its place, even an empty one
        table = Table(frame, np.arange(1, len(frame) + 1))
    bare = is_bare(policy)
    if isinstance(policy, Card) and bare:
        policy = policy.rebound(own_schema(table, options, policy.schema))
    elif not isinstance(policy, Policy):
        policy = FunctionPolicy(policy, own_schema(table, options))
    if isinstance(policy, Card):
        policy = policy.narrowed
    observations, legal = read_cases(table, policy.schema, options)
    if not bare:
        _warn_of_unknown_labels(policy.schema, observations)
    if isinstance(policy, FunctionPolicy) and legal is None:
        actions = pl.Series(list(policy.answers(observations)), strict=False)
    else:
        labels = pl.Series(policy.schema.actions, strict=False)
        actions = labels.gather(policy.choose(observations, legal))
    added = [actions.alias("recommended_action")]
    if explain and isinstance(policy, LinearPolicy):
        reasons = map(str, decisions(policy, observations, legal))
        added.append(pl.Series("because", list(reasons), pl.String))
    if taken := {cells.name for cells in added} & set(table.frame.columns):
        raise InputError(f"the table already has a column {taken.pop()!r}")
    return table, added


def _warn_of_unknown_labels(schema: Schema, observations: Array) -> None:
    for column, codes in zip(schema.columns, observations.T, strict=True):
        if column.kind == "category" and (count := np.count_nonzero(codes < 0)):
            warnings.warn(
                f"in {count:,} of {len(codes):,} rows, {column.name!r} has a label that the policy "
                "does not know. No test of a label holds for them.",
                stacklevel=6,
            )
