"""A `step` column as numbers that order the rows."""

import itertools
import re

import numpy as np
import polars as pl

from basisforge.foundation.arrays import Array
from basisforge.logs.options import LogOptions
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
_MICROSECONDS_A_DAY = 86_400e6
# The ranges of a spreadsheet's days, of 20240131, and of Unix time in seconds and milliseconds.
_SPREADSHEET, _DIGITS, _SECONDS, _MILLISECONDS = (3e4, 6e4), (19e6, 21e6), (6e8, 4e9), (6e11, 4e12)


def holds_dates(cells: pl.Series) -> bool:
    return looks_like_times(cells) or _numbered_days(cells) is not None


def _numbered_days(cells: pl.Series) -> tuple[float, float] | None:
    """Return the range in which numbers stand for dates. Both the name and the values must fit."""
    if not re.search(r"(?i)date|datum|(^|[\W_])(day|time(stamp)?|at)$", cells.name):
        return None
    values = cells.cast(pl.Float64, strict=False)
    spans = _SPREADSHEET, _DIGITS, _SECONDS, _MILLISECONDS
    return next((each for each in spans if values.count() and values.is_between(*each).all()), None)


def read_days(table: Table, column: str, options: LogOptions) -> Array:
    """Return times in days, and other numbers as they are. An empty cell is NaN."""
    cells = table[column]
    present = (words(cells) if cells.dtype == pl.String else cells).is_not_null().to_numpy()
    days, table = (
        np.full(len(table), np.nan),
        table if present.all() else table.take(present.nonzero()[0]),
    )
    cells, numbers = table[column], Numbers(table, options.decimal)
    if cells.dtype == pl.Time:
        days[present] = cells.to_physical().to_numpy() / 1_000 / _MICROSECONDS_A_DAY
    elif cells.dtype in (pl.Date, pl.Datetime):
        local = cells.cast(pl.Datetime) if cells.dtype == pl.Date else cells
        days[present] = local.dt.replace_time_zone(None).dt.epoch().to_numpy() / _MICROSECONDS_A_DAY
    elif (span := _numbered_days(cells)) == _DIGITS:
        digits = cells.cast(pl.Float64).cast(pl.Int64).cast(pl.String)
        days[present] = digits.str.to_date("%Y%m%d", strict=False).to_physical().to_numpy()
    elif span or cells.dtype != pl.String or numbers.share(column) > 0.5:
        unit = 86_400 if span == _SECONDS else 86_400_000 if span == _MILLISECONDS else 1
        days[present] = read_steps(table, numbers, column, None) / unit
    else:
        times = read_steps(table, numbers, column, options.date_format)
        clock_only = not re.search(r"\d[-/. ]\w+[-/., ]+\d|[A-Za-z]{3}", words(cells)[0])
        days[present] = times / (1_000 if clock_only else 1) / _MICROSECONDS_A_DAY
    return days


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
