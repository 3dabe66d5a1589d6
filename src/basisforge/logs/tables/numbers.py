"""Numbers as spreadsheets spell them: either decimal mark, thousands, currency and per cent."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import polars as pl

from basisforge.foundation.seeds import spaced
from basisforge.logs.tables.table import Table
from basisforge.transitions.cells import MISSING_WORDS, NO_NUMBER, number_form

_INFINITY, _SAMPLE = "^[-+]?inf(inity)?$", 2_000


def words(cells: pl.Series, missing: Iterable[str] = MISSING_WORDS) -> pl.Series:
    """Return cells as trimmed text, with null for a missing value."""
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    text = cells.cast(pl.String).str.strip_chars()
    blanks = [
        word for word in text.filter(text.str.len_bytes() < 5).unique() if word.lower() in missing
    ]
    return text.set(text.is_in(blanks), None) if blanks else text


def _sample(cells: pl.Series) -> pl.Series:
    return (filled := cells.drop_nulls()).gather(spaced(len(filled), _SAMPLE))


def _bare(cells: pl.Series) -> pl.Series:
    text = words(cells, NO_NUMBER).str.to_lowercase().str.replace("−", "-", literal=True)
    return text.str.replace_all(r"\s?\p{Sc}\s?", "").str.replace(r"^\((.*)\)$", "-$1")


class Numbers:
    """Reads a table's columns as numbers, with one view of what its decimal mark is."""

    def __init__(self, table: Table, decimal: str | None, missing: Sequence[float] = ()) -> None:
        """`missing` are numbers that stand for no value."""
        self._table, self._decimal, self._missing = table, decimal, list(missing)

    def share(self, column: str) -> float:
        """Return the share of a column's filled cells that look like numbers."""
        cells = self._table[column]
        if cells.dtype != pl.String:
            return float(cells.dtype.is_numeric() or cells.dtype == pl.Duration)
        text = _bare(_sample(cells)).drop_nulls()
        looks = text.str.contains(number_form(".")) | text.str.contains(
            f"{number_form(',')}|{_INFINITY}"
        )
        return float(looks.sum()) / len(text) if len(text) else 1.0

    def read(self, column: str, advice: str = "") -> pl.Series:
        """Return finite floats, with null for a missing value."""
        cells = self._table[column]
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            values = cells.cast(pl.Float64)
        elif cells.dtype == pl.Duration:
            values = cells.dt.total_microseconds() / 1e6
        else:
            values = self._parse(column, advice)
        self._table.check(values.is_infinite(), column, "{} is not a finite number")
        if self._missing:
            values = values.set(values.is_in(self._missing).fill_null(False), None)
        return values.fill_nan(None)

    def _parse(self, column: str, advice: str) -> pl.Series:
        cells = self._table[column].cast(pl.String)
        mark = self._decimal or _evidence([_sample(cells)])
        if mark:
            plain = cells.str.replace_many({",": ".", ".": "?"}) if mark == "," else cells
            values = plain.cast(pl.Float64, strict=False)
            if values.null_count() == cells.null_count():
                return values
        text = _bare(cells)
        mark = mark or _evidence([cells]) or self.mark or self._unmarked(column, text)
        digits = text.str.replace_all(rf"[^-+\de{mark}]", "").str.replace(",", ".", literal=True)
        self._table.check(text.str.contains(_INFINITY), column, "{} is not a finite number")
        self._table.check(
            ~text.str.contains(number_form(mark)), column, f"{{}} is not a number{advice}"
        )
        return digits.cast(pl.Float64) / (1 + 99 * text.str.ends_with("%").cast(pl.Float64))

    @cached_property
    def mark(self) -> str | None:
        """The mark that the table's columns agree on or, if none shows it, that of its log."""
        texts = (_sample(cells) for cells in self._table.frame if cells.dtype == pl.String)
        return _evidence(texts) or self._table.usual_decimal

    def _unmarked(self, column: str, text: pl.Series) -> str:
        open_marks = r"\d[.,]\d{3}" if self._table.separator == ";" else r"\d,\d{3}"
        cause = "{} could have a decimal or a thousands mark: say which with `--decimal`"
        self._table.check(text.str.contains(open_marks), column, cause)
        return "."


def _evidence(columns: Iterable[pl.Series]) -> str | None:
    """Return the one mark under which some cells, that fail under the other, are numbers."""
    marks = set()
    for text in map(_bare, columns):
        point, comma = (text.str.contains(number_form(mark)) for mark in ".,")
        marks |= {m for m, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    return marks.pop() if len(marks) == 1 else None
