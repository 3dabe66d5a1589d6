"""Where results go, under the output folder."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

METRICS_COLUMNS = ("experiment", "method", "samples", "run", "metric", "value")


def folder_name(label: str) -> str:
    """Return a label as it is if that is safe on any file system, and else a form that is."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", label.lower()).lstrip("-")[:60]
    return (
        label if safe == label != "" else f"{safe}-{hashlib.sha256(label.encode()).hexdigest()[:6]}"
    )


def batches(runs: int, size: int) -> Iterator[tuple[str, list[int]]]:
    """Yield each batch's name and runs. The name covers a full batch, so more runs keep it."""
    for first in range(0, runs, size):
        yield f"runs-{first}-{first + size - 1}", list(range(first, min(first + size, runs)))


def run_file(folder: str | Path, run: int | None) -> Path:
    return Path(folder, "log.h5" if run is None else f"run-{run}.h5")


def method_key(experiment: str, method: str, size: int | str, batch: str) -> str:
    return f"{folder_name(experiment)}/{folder_name(method)}/{size}/{batch}"
