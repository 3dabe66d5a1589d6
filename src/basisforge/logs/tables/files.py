"""Opening a table in any of its formats."""

import codecs
import re
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, time, timedelta
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any

import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions, format_suffix
from basisforge.logs.tables.delimited import Block, delimited_blocks
from basisforge.logs.tables.parquet import scan_parquet
from basisforge.logs.tables.table import (
    Table,
    Wanted,
    column_names,
    open_file,
)
from basisforge.logs.tables.workbook import read_workbook

_PARQUET, _JSON = (".parquet", ".pq"), (".jsonl", ".ndjson")
_WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods"
_PLAIN = str, bytes, Number, date, time, timedelta, list, tuple, dict
_BLOCK_CHARACTERS, _BLOCK_CELLS = 24_000_000, 4_000_000


def open_table(
    source: Any, options: LogOptions, wanted: Wanted, as_text: Container[str] | None = None
) -> Table:
    """Return the table in a file, or in a pandas or Polars DataFrame.

    Without `as_text`, every cell stays as the file shows it.
    """
    return replace(_opened(source, options, wanted, as_text), usual_decimal=options.usual_decimal)


def _opened(
    source: Any, options: LogOptions, wanted: Wanted, as_text: Container[str] | None
) -> Table:
    if not isinstance(source, Path):
        return Table.of(as_polars(source))
    suffix = _suffix(source)
    with _valid(suffix):
        if suffix in _PARQUET:
            return Table.of(scan_parquet(source).collect())
        if suffix in _JSON:
            return Table.of(_read_json_lines(source))
    if suffix in _WORKBOOKS:
        return read_workbook(source, options, wanted, as_shown=as_text is None)
    (block,) = delimited_blocks(source, options, wanted)
    return block.table(as_text)


def streamable_rows(path: Path) -> int:
    """Return about how many rows a file has, or 0 where it cannot be read in blocks."""
    if (suffix := _suffix(path)) in _JSON + _WORKBOOKS:
        return 0
    with _valid(suffix):
        if suffix in _PARQUET:
            return scan_parquet(path).select(pl.len()).collect().item()
        with open_file(path, "rb") as file:
            return sum(part.count(b"\n") for part in iter(partial(file.read, 2**20), b""))


def open_blocks(path: Path, options: LogOptions, wanted: Wanted) -> Iterator[Block]:
    """Yield the rows of a CSV or Parquet file, a few at a time."""
    if (suffix := _suffix(path)) not in _PARQUET:
        yield from delimited_blocks(path, options, wanted, _BLOCK_CHARACTERS)
        return
    with _valid(suffix):
        scan = scan_parquet(path)
        rows = _BLOCK_CELLS // len(scan.collect_schema())
        for start in range(0, streamable_rows(path), rows):
            yield Block(scan.slice(start, rows).collect(), start + 1)


def _suffix(path: Path) -> str:
    return ".parquet" if path.is_dir() else format_suffix(path)


@contextmanager
def _valid(suffix: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"the file is damaged, or not valid {suffix[1:]}: {error}") from None


def _read_json_lines(path: Path) -> pl.DataFrame:
    with open_file(path, "rb") as file:
        content = file.read().removeprefix(codecs.BOM_UTF8)
    if b"NaN" in content:
        # Python's `json` writes a missing number so, though JSON has no such word.
        content = re.sub(rb'("(?:[^"\\]|\\.)*")|NaN', lambda found: found[1] or b"null", content)
    return pl.read_ndjson(content, infer_schema_length=None)


def as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame):
        return frame
    if not hasattr(frame, "iloc"):
        raise InputError(f"a table is a path or a DataFrame, not a {type(frame).__name__}")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for name, (_, column) in zip(
        column_names(list(map(str, frame.columns))), frame.items(), strict=True
    ):
        values = column.to_numpy()
        if values.dtype == object:
            cells = column.astype(object).where(column.notna(), None)
            values = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]
            if not isinstance(first := next((x for x in values if x is not None), ""), _PLAIN):
                dated = hasattr(first, "start_time")  # a period. An interval becomes a label.
                values = [x and (x.start_time if dated else str(x)) for x in values]
        columns.append(pl.Series(name, values, strict=False))
    return pl.DataFrame(columns)
