"""Reading transitions from any supported source."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from basisforge.foundation.catalogue import Catalogue
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.hdf5 import open_hdf5
from basisforge.foundation.progress import doing
from basisforge.foundation.settings import located
from basisforge.logs.options import LogOptions, format_suffix, holds_parquet
from basisforge.transitions.data import Transitions, load_transitions
from basisforge.transitions.names import name_key
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.streaming import open_transitions

_TABLES = ".csv .tsv .txt .tab .parquet .pq .jsonl .ndjson .xlsx .xlsm .xls .ods".split()
_HDF5 = (".h5", ".hdf5")
READERS = Catalogue(
    "file type",
    {
        **dict.fromkeys(_TABLES, "basisforge.logs.tables.log:read_table_log"),
        **dict.fromkeys(_HDF5, "basisforge.logs.arrays.hdf5:read_hdf5"),
        ".npz": "basisforge.logs.arrays.flat:read_npz",
        "folder": "basisforge.logs.arrays.minari:read_minari",
    },
)


def reader_address(path: Path) -> str:
    if not path.exists():
        raise InputError("no such file")
    suffix = format_suffix(path)
    if suffix in (".pkl", ".pickle"):
        raise InputError("a pickle can run code, so it is never opened. Export it as .npz or CSV.")
    kind = ".parquet" if holds_parquet(path) else "folder" if path.is_dir() else suffix or ".csv"
    if kind not in READERS.entries:
        raise InputError(f"unknown file type {kind!r}. {choices(kind, READERS.entries)}")
    return READERS.entries[kind]


def read_transitions(source: Any, **options: Any) -> Transitions:
    """Read a log of decisions.

    Args:
        source: a pandas or Polars DataFrame, or the path of a table (CSV, TSV, Parquet, JSON Lines,
            xlsx), an HDF5 or .npz file, or a Minari dataset.
        options: a config's options for a log, such as `columns={"action": "dose"}`,
            `ignore=["name"]` or `ends="terminated"`.

    Returns:
        Its transitions, which remember how they were read.

    Example:
        >>> basisforge.read_transitions("data/clinic.csv", ignore=["ward"]).schema.width
        2
    """
    return read_log(source, LogOptions(**options))


def read_log(source: Any, options: LogOptions, stream: bool = False) -> Transitions:
    """With `stream`, a large table or transition file is opened as `Streamed`."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with located(str(path or f"the {type(source).__name__}")), doing("reading the log"):
        try:
            if isinstance(source, Transitions):
                read = _already_read(source, options)
            elif path and is_already_read(path):
                stored = open_transitions(path) if stream else load_transitions(path)
                read = _already_read(stored, options)
            else:
                read = _named(_read(path or source, options, stream), path, options)
        except OSError as error:
            raise InputError(f"cannot be read: {error}") from None
        if "min_episodes" in options.model_fields_set:
            read = read.with_min_episodes(options.min_episodes)
        if read.legal is not None and all(part.allowed().all() for part in read.parts()):
            read = read.mapped(partial(replace, legal=None))
        return read.mapped(partial(_with_cuts, options=options)) if options.cuts else read


def _read(source: Any, options: LogOptions, stream: bool) -> Transitions:
    reader = READERS.load(reader_address(source) if isinstance(source, Path) else ".csv")
    if stream and isinstance(source, Path) and is_table(source):
        from basisforge.logs.tables.large import read_large_table  # Polars is slow to import

        return read_large_table(source, options) or reader(source, options)
    return reader(source, options)


def is_already_read(source: Any) -> bool:
    """Say whether a source is Transitions, or their file."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Transitions)
    if format_suffix(Path(source)) not in _HDF5 or not Path(source).is_file():
        return False
    with open_hdf5(source) as file:
        return "format_version" in file.attrs


def _already_read(transitions: Transitions, options: LogOptions) -> Transitions:
    if unused := options.model_fields_set - {"cuts", "min_episodes"}:
        raise InputError(f"these transitions are already read, so `{min(unused)}` cannot apply")
    return transitions


def _named(transitions: Transitions, path: Path | None, options: LogOptions) -> Transitions:
    given = options.model_dump(mode="json", exclude_unset=True, exclude={"origin", "from_policy"})
    origin = transitions.log or LogOrigin()
    origin = replace(
        origin, name=path.name if path else None, options=given | _found(origin, given)
    )
    return replace(transitions, log=origin, provenance={"source": {"log": origin.name, **given}})


def _found(origin: LogOrigin, given: dict[str, Any]) -> dict[str, Any]:
    """Return the options that reading settled. A decimal mark that was given stands."""
    return {n: x for n, x in origin.options.items() if n != "decimal" or not given.get(n)}


def is_table(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return holds_parquet(path) if path.is_dir() else format_suffix(path) in ("", *_TABLES)
    return not isinstance(source, Transitions)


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
