"""Progress on standard error, shown only once work turns out to be long."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str) -> Iterable[T]:
    """Show a bar on a terminal, and an occasional line in a log."""
    if sys.stderr.isatty():
        return tqdm(items, description, delay=1, leave=False)
    line = "{desc}: {n_fmt}/{total_fmt} after {elapsed}\n"
    return tqdm(items, description, delay=10, mininterval=10, bar_format=line)
