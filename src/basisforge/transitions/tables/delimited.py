"""CSV and TSV: finding the header and the separator, and reading what is under them."""

import contextlib
import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO

import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.transitions.options import LogOptions, name_key
from basisforge.transitions.tables.table import (
    Table,
    Wanted,
    column_names,
    header_matches,
    open_file,
)

_SEPARATORS, _HEAD_LINES = ",;\t|", 100
_PLAIN = {
    pl.Int64: re.compile(r"|0|-?[1-9]\d{0,17}"),
    pl.Float64: re.compile(r"|-?(0|[1-9]\d{0,15})(\.\d+)?([eE][-+]?\d+)?"),
    pl.Boolean: re.compile(r"|true|false", re.IGNORECASE),
}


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
        header, *sample = csv.reader(head[line:], delimiter=separator)
        text = dict.fromkeys(column_names(header), pl.String)
        schemas = [text]
        if as_text is not None and separator != ";":
            schemas.insert(0, text | _plain_types(list(text), sample, as_text))  # type: ignore[arg-type]
        for schema in schemas:
            with contextlib.suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(
                    path if options.encoding == "utf-8" else _text(path, options).encode(),
                    separator=separator,
                    skip_lines=line,
                    new_columns=list(schema),
                    schema_overrides=list(schema.values()),
                    infer_schema=False,
                    eol_char="\r" if ending == "\r" else "\n",
                    glob=False,
                )
                return Table.of(frame, line + 2, separator)
        raise InputError(_fault(_text(path, options), separator, line, len(text)))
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


def _plain_types(
    names: list[str], sample: list[list[str]], as_text: Collection[str]
) -> dict[str, object]:
    """Guess the columns that the table library can parse itself, which is much the quicker way."""
    if any(re.fullmatch(r"-?[\d.]+,\d+", cell) for row in sample for cell in row):
        return {}
    types: dict[str, object] = {}
    for name, cells in zip(names, itertools.zip_longest(*sample, fillvalue=""), strict=False):
        fitting = [kind for kind, form in _PLAIN.items() if all(map(form.fullmatch, cells))]
        if fitting and any(cells) and name_key(name) not in as_text:
            types[name] = fitting[0]
    return types


def _fault(text: str, separator: str, header_line: int, width: int) -> str:
    lines = itertools.islice(io.StringIO(text), header_line, None)
    for number, cells in enumerate(csv.reader(lines, delimiter=separator), header_line + 1):
        if len(cells) > width:
            return f"row {number} has {len(cells)} cells, but the header has {width}"
    quoted = (n for n, line in enumerate(text.splitlines(), 1) if line.count('"') % 2)
    return f"row {next(quoted, '?')} has a quotation mark that is never closed"
