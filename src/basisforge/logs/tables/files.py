"""Opening a table in any of its formats."""

import codecs
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions, format_suffix
from basisforge.logs.tables.delimited import read_delimited
from basisforge.logs.tables.table import (
    Table,
    Wanted,
    column_names,
    open_file,
)
from basisforge.logs.tables.workbook import read_workbook


def open_table(
    source: Any, options: LogOptions, wanted: Wanted, as_text: Collection[str] | None = None
) -> Table:
    """Return the table in a file, or in a pandas or Polars DataFrame."""
    if not isinstance(source, Path):
        return Table.of(as_polars(source))
    suffix = ".parquet" if source.is_dir() else format_suffix(source)
    try:
        if suffix in (".parquet", ".pq"):
            parts = sorted(source.rglob("*.parquet")) or [source]
            hive = source.is_dir()  # a folder such as `ward=icu` holds a column's value
            return Table.of(pl.read_parquet(parts, glob=False, hive_partitioning=hive))
        if suffix in (".jsonl", ".ndjson"):
            return Table.of(_read_json_lines(source))
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"the file is not valid {suffix[1:]}: {error}") from None
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_workbook(source, options, wanted)
    return read_delimited(source, options, wanted, as_text)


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
        columns.append(pl.Series(name, values, strict=False))
    return pl.DataFrame(columns)
