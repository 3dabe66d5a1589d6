"""CSV and TSV: finding the header and the separator, and reading what is under them."""

import codecs
import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Container, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.table import (
    Table,
    Wanted,
    check_header,
    column_names,
    header_matches,
    open_file,
)
from basisforge.transitions.names import name_key

_SEPARATORS, _HEAD_LINES, _WRAPPED = ",;\t| ", 100, 50
_LONGEST_CELL = 10_000  # lines
_WHOLE, _NUMBER = r"^(0|-?[1-9]\d{0,17})$", r"^-?(0|[1-9]\d{0,15})(\.\d+)?([eE][-+]?\d+)?$"


class Block(NamedTuple):
    """Rows of a file, whose cells may all still be text."""

    frame: pl.DataFrame
    first_row: int
    separator: str = ""

    def table(self, as_text: Container[str] | None) -> Table:
        """Columns whose keys are in `as_text`, or all if it is None, keep their spelling."""
        plain = as_text is not None and self.separator not in ("", ";")
        frame = _with_plain_numbers(self.frame, as_text or ()) if plain else self.frame
        return Table.of(frame, self.first_row, self.separator)


def delimited_blocks(
    path: Path, options: LogOptions, wanted: Wanted, characters: int | None = None
) -> Iterator[Block]:
    """Yield the rows in blocks of about so many characters, or else all at once."""
    try:
        with _open(path, options) as file:
            head = list(itertools.islice(file, _HEAD_LINES))
            ending = file.newlines  # type: ignore[attr-defined]
        if not "".join(head).strip():
            raise InputError("the file is empty")
        line, separator = _find_header(head, wanted)
        check_header(header := _cells(head[line:], separator))
        names = column_names(header)
        plain = options.encoding == "utf-8" and not line and ending == "\n" and separator != " "
        lines = range(line, line + 1 + "".join(header).count("\n"))
        contents = _contents(path, options, lines, separator, characters)
        for content in [_bytes(path)] if plain and not characters else contents:
            if not characters and len(names) > 1 and content.endswith(b"\n\n"):
                content = content.rstrip(b"\n") + b"\n"  # blank lines at the end are no rows
            yield Block(frame := _parsed(content, separator, names, line), line + 2, separator)
            line += len(frame)
    except UnicodeError as error:
        raise InputError(
            f"the file is not {options.encoding} text ({error}). Save it as CSV UTF-8, or name "
            "its encoding with `--encoding`, such as cp1252 or utf-16."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"the file is damaged: {error}") from None


def _parsed(content: bytes, separator: str, names: list[str], line: int) -> pl.DataFrame:
    """The content starts with a header, which stands for this line of the file."""
    quoted = _is_quoted(content, separator, line)
    try:
        frame = pl.read_csv(
            content,
            separator=separator,
            quote_char='"' if quoted else None,
            new_columns=names,
            infer_schema=False,
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(_fault(content, separator, line, len(names)) or str(error)) from None
    if quoted and content.count(b"\n") > len(frame) + 1:
        _check_no_row_is_a_cell(Table.of(frame, line + 2), separator)
    return frame


def _open(path: Path, options: LogOptions) -> IO[str]:
    encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
    return open_file(path, "rt", encoding)


def _bytes(path: Path) -> bytes:
    with open_file(path, "rb") as file:
        return file.read().removeprefix(codecs.BOM_UTF8)


def _contents(
    path: Path, options: LogOptions, header: range, separator: str, characters: int | None
) -> Iterator[bytes]:
    """Yield the file's rows in UTF-8, each time under its header."""
    with _open(path, options) as file:
        head = list(itertools.islice(file, header.start, header.stop))
        rows = file.read(characters or -1)
        while True:
            text = "".join([*head, _to_end_of_row(rows + file.readline(), file)])
            if separator == " ":  # columns may be lined up with any number of spaces
                text = re.sub(r'(?m)("[^"]*")|^ +| +$| +(?= )', r"\1", text)
            yield text.encode()
            if not (rows := file.read(characters or -1)):
                return


def _to_end_of_row(text: str, file: IO[str]) -> str:
    """Read on while a quoted cell is open. A mark that none closes soon is only a character."""
    lines, marks = [text], text.count('"')
    while marks % 2 and len(lines) < _LONGEST_CELL and (line := file.readline()):
        lines.append(line)
        marks += line.count('"')
    return "".join(lines)


def _cells(lines: list[str], separator: str) -> list[str]:
    """Return the first row's cells, of which a quoted one may run over several lines."""
    spaced = separator == " "
    lines = [line.strip() for line in lines] if spaced else lines
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=spaced), [])


def _find_header(head: list[str], wanted: Wanted) -> tuple[int, str]:
    """Return the first line, with its separator, that has the most wanted names and then cells."""

    def fit(place: tuple[int, str]) -> tuple[int, bool, int]:
        line, separator = place
        cells = _cells(head[line : line + _WRAPPED], separator)
        filled = sum(bool(cell.strip()) for cell in cells)
        return header_matches(cells, wanted), separator != " " and filled > 1, filled

    return max(itertools.product(range(len(head)), _SEPARATORS), key=fit)


def _is_quoted(content: bytes, separator: str, header_line: int) -> bool:
    """Say whether quotation marks enclose cells, or are only characters, as in `12" pipe`."""
    if b'"' not in content:
        return False
    text, between = pl.Series([content.decode()]), rf"[{separator}\r\n]"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}\r\n]*)'
    if text.str.contains(rf"^(?:{cell}{between})*{cell}$").item():
        return True
    if not text.str.contains(rf'(?:^|{between})"').item():
        return False
    sound = text.str.extract(rf"^((?:{cell}{between})*)").item()
    row = header_line + sound.count("\n") + 1
    raise InputError(
        f"row {row} has a quotation mark that neither opens nor closes a cell. Inside a cell it "
        'is written twice, with the cell in quotation marks: "12"" pipe".'
    )


def _check_no_row_is_a_cell(table: Table, separator: str) -> None:
    for cells in table.frame:
        full = cells.str.count_matches(separator, literal=True) >= max(table.frame.width - 1, 1)
        cause = "a quotation mark joins this row to the next ones, in {}"
        table.check(full & cells.str.contains("\n") & (separator != " "), cells.name, cause)


def _with_plain_numbers(frame: pl.DataFrame, as_text: Container[str]) -> pl.DataFrame:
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


def _fault(content: bytes, separator: str, header_line: int, width: int) -> str | None:
    rows = csv.reader(io.StringIO(content.decode()), delimiter=separator)
    for number, cells in enumerate(rows, header_line + 1):
        if len(cells) > width:
            return f"row {number} has {len(cells)} cells, but the header has {width}"
    return None
