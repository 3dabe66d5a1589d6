"""`predict`: a policy's recommended action for each row of a table."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.foundation.settings import located
from basisforge.logs.options import RememberedOptions, holds_parquet
from basisforge.logs.remembering import as_remembered
from basisforge.logs.tables.cases import own_schema, read_cases
from basisforge.logs.tables.files import as_polars, open_table
from basisforge.logs.tables.table import Table
from basisforge.policy.card import Card
from basisforge.policy.card_checks import name_unused_lines
from basisforge.policy.explanation import decisions
from basisforge.policy.function import FunctionPolicy
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.matching import opened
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
    found = advice(policy, table, explain, options)
    if hasattr(table, "iloc"):
        return table.assign(**{name: found.frame[name].to_numpy() for name in found.added})
    if isinstance(table, pl.DataFrame):
        return table.with_columns(found.frame[name] for name in found.added)
    return found.frame


class Advice(NamedTuple):
    frame: pl.DataFrame  # the table as it was read, row for row
    added: list[str]  # its further columns
    separator: str


def advice(policy: PolicyLike, source: Any, explain: bool, options: dict[str, Any]) -> Advice:
    found = opened(policy)
    if explain and not isinstance(found, LearnedPolicy):
        raise InputError("only a learned policy or a card can explain its actions")
    origin = found.log if isinstance(found, LearnedPolicy) else None
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with located(str(path or "the table")):
        if path and not (path.is_file() or holds_parquet(path)):
            raise InputError("no such file")
        return as_remembered(partial(_advise, found, path or source, explain), origin, options)


def _advise(
    policy: Policy | Function, source: Any, explain: bool, options: RememberedOptions
) -> Advice:
    if isinstance(source, Path):
        columns = policy.schema.columns if isinstance(policy, Policy) else ()
        table = open_table(source, options, [[column.name] for column in columns])
    else:
        frame = as_polars(source)  # every row keeps its place, even an empty one
        table = Table(frame, np.arange(1, len(frame) + 1), usual_decimal=options.usual_decimal)
    numbers = policy.line_numbers if isinstance(policy, Card) else None
    if isinstance(policy, Card) and numbers:
        policy = policy.rebound(own_schema(table, options, policy.schema))
    elif not isinstance(policy, Policy):
        policy = FunctionPolicy(policy, own_schema(table, options))
    if isinstance(policy, Card):
        policy = policy.narrowed
    observations, legal = read_cases(table, policy.schema, options)
    if isinstance(policy, Card) and numbers:
        name_unused_lines(policy, numbers, observations)
    else:
        _warn_of_unknown_labels(policy.schema, observations)
    frame, places = table.frame, np.arange(len(table))
    if table.empty is not None and table.empty.any():
        # An empty row is one whose values are all missing, unless it would need legal actions.
        warnings.warn(f"{table.empty_rows:,} rows are empty, and keep their places.", stacklevel=2)
        places = np.where(table.empty, len(table), (~table.empty).cumsum() - 1)
        frame = frame.vstack(frame.clear(1))[places]
        if legal is None and not isinstance(policy, FunctionPolicy):
            observations = np.vstack([observations, np.full(observations.shape[1], np.nan)])
    added = [
        c.extend_constant(None, 1).gather(places)
        for c in _added(policy, observations, legal, explain)
    ]
    if taken := {cells.name for cells in added} & set(frame.columns):
        raise InputError(f"the table already has a column {taken.pop()!r}")
    return Advice(frame.with_columns(added), [cells.name for cells in added], table.separator)


def _added(
    policy: Policy, observations: Array, legal: Array | None, explain: bool
) -> Iterator[pl.Series]:
    if isinstance(policy, FunctionPolicy) and legal is None:
        actions = pl.Series(list(policy.answers(observations)), strict=False)
    else:
        labels = pl.Series(policy.schema.actions, strict=False)
        actions = labels.gather(policy.choose(observations, legal))
    yield actions.alias("recommended_action")
    if explain and isinstance(policy, LearnedPolicy):
        yield pl.Series(
            "because", list(map(str, decisions(policy, observations, legal))), pl.String
        )


def _warn_of_unknown_labels(schema: Schema, observations: Array) -> None:
    for column, codes in zip(schema.columns, observations.T, strict=True):
        if column.kind == "category" and (count := np.count_nonzero(codes < 0)):
            warnings.warn(
                f"in {count:,} of {len(codes):,} rows, {column.name!r} has a label that the policy "
                "does not know. No test of a label holds for them.",
                stacklevel=6,
            )
