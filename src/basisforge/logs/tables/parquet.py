"""A Parquet file, or a folder of one table's parts as Spark, Dask and pandas write it."""

import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from basisforge.logs.options import parquet_parts

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def scan_parquet(path: Path) -> pl.LazyFrame:
    """Parts go in the order of their numbers, and a column that a part lacks is empty there."""
    if not path.is_dir():
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)
    parts = sorted(parquet_parts(path), key=lambda part: _by_number(part.relative_to(path)))
    scans = (
        scan_parquet(each).with_columns(**_partition(each.relative_to(path))) for each in parts
    )
    return pl.concat(scans, how="diagonal_relaxed")


def _by_number(path: Path) -> list[str | int]:
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _partition(path: Path) -> dict[str, pl.Expr]:
    """A folder such as `ward=icu` holds a column's value, as text."""
    pairs = (folder.split("=", 1) for folder in path.parts[:-1] if "=" in folder)
    return {
        unquote(name): pl.lit(None if value == _NO_VALUE else unquote(value), pl.String)
        for name, value in pairs
    }
