"""A table as CSV, with cells that stay text in a spreadsheet."""

import polars as pl

from basisforge.foundation.files import FORMULA_STARTS, inert


def csv_bytes(frame: pl.DataFrame, separator: str) -> bytes:
    return pl.DataFrame(list(map(_as_text, frame))).write_csv(separator=separator or ",").encode()


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        cells = pl.Series(cells.name, list(map(str, cells.to_list())))
    if cells.dtype == pl.String:
        risky = cells.filter(
            cells.str.contains(FORMULA_STARTS) & cells.cast(pl.Float64, strict=False).is_null()
        )
        cells = cells.replace({cell: inert(cell) for cell in risky.unique()})
    return cells.alias(str(inert(cells.name)))
