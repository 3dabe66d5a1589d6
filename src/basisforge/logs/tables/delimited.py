"""CSV and TSV: finding the header and the separator, and reading what is under them."""

import csv
import gzip
import io
import itertools
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO

import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.table import (
    Table,
    Wanted,
    column_names,
    header_matches,
    open_file,
)
from basisforge.transitions.names import name_key

_SEPARATORS, _HEAD_LINES = ",;\t|", 100
_WHOLE, _NUMBER = r"^(0|-?[1-9]\d{0,17})$", r"^-?(0|[1-9]\d{0,15})(\.\d+)?([eE][-+]?\d+)?$"


def read_delimited(
    path: Path, options: LogOptions, wanted: Wanted, as_text: Collection[str] | None
) -> Table:
    """Columns whose keys are in `as_text`, or all of them if it is None, keep their spelling."""
    try:
        with _open(path, options) as file:
            head = list(itertools.islice(file, _HEAD_LINES))
            ending = file.newlines  # type: ignore[attr-defined]
        if not "".join(head).strip():
            raise InputError("the file is empty")
        line, separator = _find_header(head, wanted)
        header = next(csv.reader(head[line:], delimiter=separator))
        names = column_names(header)
        try:
            frame = pl.read_csv(
                path if options.encoding == "utf-8" else _text(path, options).encode(),
                separator=separator,
                skip_lines=line,
                new_columns=names,
                infer_schema=False,
                eol_char="\r" if ending == "\r" else "\n",
                glob=False,
            )
        except pl.exceptions.PolarsError:
            raise InputError(_fault(_text(path, options), separator, line, len(names))) from None
        if as_text is not None and separator != ";":
            frame = _with_plain_numbers(frame, as_text)
        return Table.of(frame, line + 2, separator)
    except UnicodeError as error:
        raise InputError(
            f"the file is not {options.encoding} text ({error}). Save it as CSV UTF-8, or name "
            "its encoding with `--encoding`, such as cp1252 or utf-16."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"the file is damaged: {error}") from None


def _open(path: Path, options: LogOptions) -> IO[str]:
    encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
    return open_file(path, "rt", encoding)


def _text(path: Path, options: LogOptions) -> str:
    with _open(path, options) as file:
        return file.read()


def _find_header(head: list[str], wanted: Wanted) -> tuple[int, str]:
    """Return the first line, with its separator, that has the most wanted names and then cells."""

    def fit(place: tuple[int, str]) -> tuple[int, int]:
        cells = next(csv.reader([head[place[0]]], delimiter=place[1]), [])
        return header_matches(cells, wanted), sum(bool(cell.strip()) for cell in cells)

    return max(itertools.product(range(len(head)), _SEPARATORS), key=fit)


def _with_plain_numbers(frame: pl.DataFrame, as_text: Collection[str]) -> pl.DataFrame:
    """Convert, all at once, the columns whose number format is the table library's own."""
    head = frame.head(_HEAD_LINES)
    comma, whole, number = (
        head.select(reduce(pl.all().str.contains(form))).row(0, named=True)
        for form, reduce in (
            (r"^-?[\d.]+,\d+$", pl.Expr.any),
            (_WHOLE, pl.Expr.all),
            (_NUMBER, pl.Expr.all),
        )
    )
    converted = frame.select(
        pl.nth(place).cast(pl.Int64 if whole[name] else pl.Float64, strict=False)
        for place, name in enumerate(frame.columns)
        if (whole[name] or number[name]) and head[name].count() and name_key(name) not in as_text
    )
    lossless = [cells for cells in converted if cells.count() == frame[cells.name].count()]
    return frame if any(comma.values()) else frame.with_columns(lossless)


def _fault(text: str, separator: str, header_line: int, width: int) -> str:
    lines = itertools.islice(io.StringIO(text), header_line, None)
    for number, cells in enumerate(csv.reader(lines, delimiter=separator), header_line + 1):
        if len(cells) > width:
            return f"row {number} has {len(cells)} cells, but the header has {width}"
    quoted = (n for n, line in enumerate(text.splitlines(), 1) if line.count('"') % 2)
    return f"row {next(quoted, '?')} has a quotation mark that is never closed"
