"""A table in the format that a file's name asks for, with cells that stay text in a spreadsheet."""

import gzip
from pathlib import Path

import polars as pl

from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.files import RUNS_AS_FORMULA, atomic, inert
from basisforge.logs.options import format_suffix

_DELIMITED = ("", ".csv", ".txt", ".tsv", ".tab")
_JSON = (".jsonl", ".ndjson")
_FORMATS = (*_DELIMITED, *_JSON, ".parquet", ".pq", ".xlsx")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767  # the limits of a workbook


def check_format(path: Path) -> None:
    packed = path.suffix.lower() == ".gz"
    if (suffix := format_suffix(path)) not in ((*_DELIMITED, *_JSON) if packed else _FORMATS):
        raise InputError(f"{path}: that format cannot be written. {choices(suffix, _FORMATS[1:])}")


def write_table(frame: pl.DataFrame, path: Path, separator: str) -> None:
    """`separator` is that of the table that was read, if it had one."""
    suffix = format_suffix(path)
    with atomic(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(frame, scratch)
        elif suffix in (".parquet", ".pq"):
            frame.write_parquet(scratch)
        else:
            own = {".csv": ";" if separator == ";" else ",", ".tsv": "\t", ".tab": "\t"}
            content = (
                frame.write_ndjson().encode()
                if suffix in _JSON
                else csv_bytes(frame, own.get(suffix, separator))
            )
            scratch.write_bytes(gzip.compress(content) if path.suffix.lower() == ".gz" else content)


def csv_bytes(frame: pl.DataFrame, separator: str) -> bytes:
    columns = [_inert(_flat(cells)) for cells in frame]
    return pl.DataFrame(columns).write_csv(separator=separator or ",").encode()


def _flat(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary, pl.Object):
        return pl.Series(
            cells.name, [None if x is None else str(x) for x in cells.to_list()], pl.String
        )
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _inert(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        cells = cells.zip_with(~cells.str.contains(RUNS_AS_FORMULA).fill_null(False), "'" + cells)
    return cells.alias(str(inert(cells.name)))


def _write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """A cell of text is marked as text, so nothing needs an apostrophe."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(frame) >= _SHEET_ROWS:
        raise InputError(f"a sheet holds {_SHEET_ROWS - 1:,} rows at most. Write CSV or Parquet.")
    frame = pl.DataFrame(list(map(_flat, frame))).fill_nan(None)
    frame = frame.with_columns(pl.selectors.datetime(time_zone="*").cast(pl.String))
    sheet = (book := Workbook(write_only=True)).create_sheet()

    def cell(value: object) -> object:
        if isinstance(value, int) and abs(value) >= 10**15:  # which a workbook would round
            value = str(value)
        if not isinstance(value, str):
            return value
        if len(value) > _CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(value):
            raise InputError(
                f"a workbook cannot hold the cell {value[:40]!r}. Write CSV or Parquet."
            )
        (text := WriteOnlyCell(sheet, value)).data_type = "s"
        return text

    for row in [list(map(cell, row)) for row in (frame.columns, *frame.iter_rows())]:
        sheet.append(row)
    book.save(path)
