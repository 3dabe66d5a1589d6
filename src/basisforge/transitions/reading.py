"""Reading transitions from any supported source."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from basisforge.foundation.catalogue import Catalogue
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.settings import located
from basisforge.transitions.data import Transitions
from basisforge.transitions.options import LogOptions, format_suffix, name_key

_TABLES = ".csv .tsv .txt .tab .parquet .pq .jsonl .ndjson .xlsx .xlsm .xls .ods".split()
READERS = Catalogue(
    "file type",
    {
        **dict.fromkeys(_TABLES, "basisforge.transitions.tables.log:read_table_log"),
        **dict.fromkeys((".h5", ".hdf5"), "basisforge.transitions.arrays.hdf5:read_hdf5"),
        ".npz": "basisforge.transitions.arrays.flat:read_npz",
        "folder": "basisforge.transitions.arrays.minari:read_minari",
    },
)


def reader_address(path: Path) -> str:
    if not path.exists():
        raise InputError("no such file")
    suffix = format_suffix(path)
    if suffix in (".pkl", ".pickle"):
        raise InputError("a pickle can run code, so it is never opened. Export it as .npz or CSV.")
    kind = "folder" if path.is_dir() else suffix or ".csv"
    if kind not in READERS.entries:
        raise InputError(f"unknown file type {kind!r}. {choices(kind, READERS.entries)}")
    return READERS.entries[kind]


def read_transitions(source: Any, **options: Any) -> Transitions:
    """Read a log from a path or a DataFrame. The options are those of `LogOptions`."""
    with located():
        settings = LogOptions(**options)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with located(str(path or "the DataFrame")):
        reader = READERS.load(reader_address(path) if path else ".csv")
        try:
            transitions = _with_cuts(reader(path or source, settings), settings)
        except OSError as error:
            raise InputError(f"cannot be read: {error}") from None
    origin = {"source": {"log": path and path.name, **settings.given()}}
    return replace(transitions, provenance=origin | dict(transitions.provenance))


def _with_cuts(transitions: Transitions, options: LogOptions) -> Transitions:
    columns = {column.name: column for column in transitions.schema.columns}
    numbers = {name_key(name): name for name, column in columns.items() if column.kind == "number"}
    for given, cuts in options.cuts.items():
        if (name := numbers.get(name_key(given))) is None:
            raise InputError(
                f"cuts: {given!r} is no column of numbers. {choices(given, numbers.values())}"
            )
        columns[name] = replace(columns[name], cuts=tuple(cuts))
    return replace(transitions, schema=replace(transitions.schema, columns=tuple(columns.values())))
