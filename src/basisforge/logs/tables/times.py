"""A `step` column as numbers that order the rows."""

import itertools

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.logs.tables.numbers import Numbers, words
from basisforge.logs.tables.table import Table

_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%y", "%d.%m.%Y"),
    *(
        f"{order}{year}".replace("/", mark)
        for order in ("%d/%m/", "%m/%d/")
        for year in ("%y", "%Y")
        for mark in "/-"
    ),
    *("%d-%b-%y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"),
)
_CLOCKS = (
    "",
    " %H:%M",
    " %H:%M:%S%.f",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %H:%M:%S%.f%#z",
    " %H:%M%#z",
)


def looks_like_times(cells: pl.Series) -> bool:
    return cells.dtype.is_temporal() or (cells.dtype == pl.String and bool(_formats(cells)))


def read_steps(table: Table, numbers: Numbers, column: str, date_format: str | None) -> Array:
    cells = table[column]
    if cells.dtype.is_temporal() or cells.dtype.is_integer():
        steps = cells.to_physical()
    elif not date_format and numbers.share(column) > 0.5:
        steps = numbers.read(column)
    else:
        return _read_times(table, column, [date_format] if date_format else _formats(cells))
    table.check(steps.is_null(), column, "the step is missing")
    return steps.to_numpy()


def _spaced(cells: pl.Series) -> pl.Series:
    return words(cells).str.replace(r"(\d)T(\d)", "$1 $2").str.replace_all(r"\s+", " ")


def _parse(text: pl.Series, form: str) -> pl.Series:
    if "%d" not in form and "%m" not in form:
        return text.str.to_time(form, strict=False).to_physical()
    times = text.str.to_datetime(form.replace("T%H", " %H"), time_unit="us", strict=False)
    return times.set(times.dt.year() < 1000, None).to_physical()


def _formats(cells: pl.Series) -> list[str]:
    """Return the spellings that fit a column's first cell."""
    first = _spaced(cells.drop_nulls().head(1))
    if not first.str.contains(r"\d[-/.: ,].*\d").any():
        return []
    forms = [date + clock for date, clock in itertools.product(_DATES, _CLOCKS)]
    forms += [clock.strip() for clock in _CLOCKS[1:5]]
    return [form for form in forms if not _parse(first, form).has_nulls()]


def _read_times(table: Table, column: str, forms: list[str]) -> Array:
    text = _spaced(table[column])
    readings: dict[str, pl.Series] = {}
    for form in forms:
        # A spreadsheet drops the time of day at midnight, so one spelling may come with others.
        date = next((date for date in _DATES if form.startswith(date)), None)
        times = _parse(text, form)
        for clock in _CLOCKS if date else ():
            times = times.fill_null(_parse(text, f"{date}{clock}")) if times.has_nulls() else times
        readings[form] = times
    cause = "{} is neither a number nor a time. Give its spelling with `--date-format`"
    if not readings:
        table.refuse(0, column, cause)
    form, best = min(readings.items(), key=lambda item: item[1].null_count())
    table.check(best.is_null(), column, cause)
    for other, times in readings.items():
        if not times.has_nulls():
            cause = f"{{}} could be {form} or {other}: say which with `--date-format`"
            table.check(
                np.diff((times - best).to_numpy(), prepend=times[0] - best[0]) != 0, column, cause
            )
    return best.to_numpy()
