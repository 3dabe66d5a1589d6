"""Spreadsheets: finding the sheet and the header, and reading each cell as it was stored."""

import datetime
import itertools
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from basisforge.foundation.errors import InputError, choices
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.table import Table, Wanted, check_header, column_names, header_matches

_HEAD_ROWS = 100


def read_workbook(path: Path, options: LogOptions, wanted: Wanted, as_shown: bool) -> Table:
    """With `as_shown`, a code that the sheet pads with zeros keeps them."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet, rows, line = _sheet_with_header(book, options.sheet, wanted)
    except CalamineError as error:
        raise InputError(f"the file is not a valid workbook: {error}") from None
    if as_shown and path.suffix.lower() in (".xlsx", ".xlsm"):
        _pad_codes(path, sheet, rows)
    columns = [cells for cells in zip(*rows[line:], strict=True) if any(c != "" for c in cells)]
    check_header(header := [_text(cells[0]) for cells in columns])
    named = zip(column_names(header), columns, strict=True)
    return Table.of(pl.DataFrame([_series(name, cells[1:]) for name, cells in named]), line + 2)


def _sheet_with_header(
    book: CalamineWorkbook, chosen: str | None, wanted: Wanted
) -> tuple[str, list[list[Any]], int]:
    if chosen not in (None, *book.sheet_names):
        raise InputError(f"no sheet {chosen!r}. {choices(chosen, book.sheet_names)}")
    headers = {}
    for name in [chosen] if chosen else book.sheet_names:
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height:
            head = sheet.to_python(skip_empty_area=False, nrows=_HEAD_ROWS)
            fits = [(header_matches(row, wanted), sum(c != "" for c in row)) for row in head]
            headers[name] = max(fits)[0], fits.index(max(fits)), sheet
    if not headers:
        raise InputError("the workbook is empty")
    best, *others = sorted(headers, key=lambda name: -headers[name][0])
    if others and headers[others[0]][0] == len(wanted):
        raise InputError(f"sheets {best!r} and {others[0]!r} both fit: choose with `--sheet`")
    _, line, sheet = headers[best]
    return best, sheet.to_python(skip_empty_area=False), line


def _pad_codes(path: Path, sheet: str, rows: list[list[Any]]) -> None:
    """The quick reader knows no formats, so the slow one is asked for those of the first rows."""
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        cells = itertools.chain(*book[sheet].iter_rows(max_row=2 * _HEAD_ROWS))
        widths = {
            cell.column - 1: len(cell.number_format)
            for cell in cells
            if cell.value is not None and re.fullmatch("00+", cell.number_format or "")
        }
    for row, (place, width) in itertools.product(rows, widths.items()):
        if type(row[place]) in (int, float) and row[place] % 1 == 0:
            row[place] = f"{int(row[place]):0{width}d}"


def _series(name: str, cells: Sequence[Any]) -> pl.Series:
    """Return numbers or truth values where a column has nothing else, and text where it has."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if kinds <= {int, float}:
        numbers = pl.Series(name, values, pl.Float64)
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    return pl.Series(name, list(map(_text, values)), pl.String)


def _text(cell: Any) -> str | None:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return None if cell is None else str(cell)
