"""Atomic writes."""

import csv
import hashlib
import itertools
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from basisforge.foundation.errors import InputError

# After a sign, a spreadsheet runs a name, a bracket or a sum. `+5 mg` and `-$5.00` are no formulas.
RUNS_AS_FORMULA = (
    r"""^\s*(?:[=@]|[-+]\s*(?:[-+(\[{"'#@=]|\$?[^\W\d])"""
    r"|[-+]\s*\$?[\d.,]+(?:[eE][-+]?\d+)?[\s%]*[-+*/^&=<>!:]|[-+].*(?:\||\w\())"
)


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written, before the work that would fill it."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from None


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and move it to `path` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
    try:
        # The scratch name has no suffix, so that no search for results finds a killed job's file.
        yield scratch / "output"
        (scratch / "output").replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerows(map(inert, row) for row in itertools.chain([header], rows))


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(RUNS_AS_FORMULA, cell) else cell


def content_digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
