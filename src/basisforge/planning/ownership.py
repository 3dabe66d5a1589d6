"""Refusing to run where a job would replace or delete something that the user made.

A result is known by what it holds, so those of every release count as ours.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from basisforge.foundation.errors import InputError
from basisforge.planning.layout import METRICS_COLUMNS
from basisforge.planning.plan import Plan

_LITTER = (".snakemake_timestamp", ".DS_Store", "Thumbs.db")


def check_results_are_ours(plan: Plan) -> None:
    for stage, jobs in plan.jobs.items():
        for key in jobs:
            result = Path(plan.result(stage, key))
            for stranger in _STRANGERS[stage](result) if result.exists() else ():
                raise InputError(
                    f"{stranger} is not basisforge's, and this run could replace or delete it. "
                    "Move it, or give the config another `output`."
                )


def _in_folder(folder: Path, is_ours: Callable[[Path], object]) -> Iterator[Path]:
    for path in folder.iterdir() if folder.is_dir() else [folder]:
        if path.name not in _LITTER and not (path.is_file() and is_ours(path)):
            yield path


def _among_runs(folder: Path) -> Iterator[Path]:
    return _in_folder(folder, lambda path: re.fullmatch(r"(log|(run|added)-\d+)\.h5", path.name))


def _among_figures(folder: Path) -> Iterator[Path]:
    names = set()
    with suppress(OSError, ValueError, KeyError, TypeError):
        summary = json.loads((folder / "summary.json").read_bytes())
        stems = [
            Path(f["file"]).stem for part in (summary, *summary["logs"]) for f in part["figures"]
        ]
        names = {"summary.json", *(f"{s}.{end}" for s in stems for end in ("png", "pdf", "svg"))}
    return _in_folder(folder, lambda path: path.name in names)


def _unless_it_starts(pattern: str) -> Callable[[Path], Iterator[Path]]:
    def strangers(path: Path) -> Iterator[Path]:
        with suppress(IsADirectoryError), path.open("rb") as file:
            if re.match(pattern.encode(), file.read(1000), re.DOTALL):
                return
        yield path

    return strangers


_STRANGERS: dict[str, Callable[[Path], Iterator[Path]]] = {
    "collect": _among_runs,
    "learn": _among_runs,
    "evaluate": _unless_it_starts(r'\[\s*\{\s*"run"'),
    "metrics": _unless_it_starts(",".join(METRICS_COLUMNS) + r"\r?\n"),
    "figures": _among_figures,
    "report": _unless_it_starts("<!doctype html>.*<title>basisforge results</title>"),
}
