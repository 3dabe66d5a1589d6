"""A table as read from a file, before its columns have meanings."""

import gzip
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, as_input_error, choices
from basisforge.logs.options import MAX_COLUMNS
from basisforge.transitions.names import find_name, name_key

# For each column that a header must have, the names that it may go by.
Wanted = Sequence[Sequence[str]]


def open_file(path: Path, mode: str, encoding: str | None = None) -> IO[Any]:
    """Open a file, through gzip if its name ends in `.gz`."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, encoding=encoding)


def header_matches(cells: Iterable[object], wanted: Wanted) -> int:
    keys = set(map(name_key, cells))
    return sum(any(name_key(name) in keys for name in names) for names in wanted)


def check_header(cells: Sequence[str | None]) -> None:
    filled = [cell for cell in cells if cell and cell.strip()]
    if len(filled) > 1 and all(re.fullmatch(r"\s*[-+]?[\d.,]+([eE].?\d+)?\s*", c) for c in filled):
        raise InputError("the table has no header. Add a first row that names each column.")


def column_names(cells: Sequence[str | None]) -> list[str]:
    """Return a header's names. A blank one is named for its place."""
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"the table has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}")
    names = [
        re.sub(r"\s*[\r\n]\s*", " ", cell or "").strip() or f"Unnamed: {place}"
        for place, cell in enumerate(cells)
    ]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"two columns are named {twice!r}")
    return names


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    rows: Array  # each row's number in the file, for messages
    separator: str = ""
    empty: Array | None = None  # flags the file's empty rows, which are not in the frame
    usual_decimal: str | None = None  # the mark of a policy's own log

    @classmethod
    def of(cls, frame: pl.DataFrame, first_row: int = 1, separator: str = "") -> "Table":
        """Return the table without its empty rows."""
        frame = frame.rename(dict(zip(frame.columns, column_names(frame.columns), strict=True)))
        table = cls(frame, np.arange(first_row, first_row + len(frame)), separator)
        if any(not c.has_nulls() and c.dtype != pl.String for c in frame.iter_columns()):
            return table
        blank = [
            pl.nth(i).str.strip_chars().fill_null("") == ""
            if kind == pl.String
            else pl.nth(i).is_null()
            for i, kind in enumerate(frame.dtypes)
        ]
        if not blank:
            return table
        empty = frame.select(pl.all_horizontal(blank)).to_series().to_numpy()
        return replace(table.take(np.flatnonzero(~empty)), empty=empty)

    @property
    def empty_rows(self) -> int:
        return 0 if self.empty is None else int(self.empty.sum())

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pl.Series:
        return self.frame.get_column(name)

    def take(self, order: Array) -> "Table":
        return replace(self, frame=self.frame[order], rows=self.rows[order])

    def with_columns(self, columns: Iterable[pl.Series]) -> "Table":
        return replace(self, frame=self.frame.with_columns(columns))

    def find(self, name: str) -> str | None:
        """Return the column with exactly this name, or else with this name spelled another way."""
        with as_input_error():
            return find_name(name, self._names)

    @cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(self.frame.columns)

    def named(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"there is no column {name!r}. {choices(name, self.frame.columns)}")
        return found

    def check(self, bad: Any, column: str, cause: str) -> None:
        """Refuse the first row that `bad` flags. `{}` in the cause stands for its cell."""
        bad = bad.fill_null(False).to_numpy() if isinstance(bad, pl.Series) else bad
        if bad.any():
            self.refuse(int(bad.argmax()), column, cause)

    def refuse(self, place: int, column: str, cause: str) -> NoReturn:
        cell = self[column][place]
        shown = "an empty cell" if cell is None else repr(cell)[:80]
        raise InputError(f"row {self.rows[place]}, column {column!r}: {cause.replace('{}', shown)}")
