"""Telling the logger `basisforge` what is being done, once work turns out to be long.

A thread of its own does so, and therefore no step is silent, however long it takes.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

LOGGER = logging.getLogger("basisforge")
_TICK = 0.25  # seconds between looks at the work
_PAUSE = 4  # seconds between reports: few enough for a log file, and no long silence


@dataclass(eq=False)
class _Task:
    text: str
    started: float = field(default_factory=time.monotonic)
    reported: int = 0  # seconds into it


_tasks: list[_Task] = []  # the outermost first


@contextmanager
def doing(description: str) -> Iterator[_Task]:
    """Name the work in hand."""
    if LOGGER.isEnabledFor(logging.INFO):
        _start_reporting()
    _tasks.append(task := _Task(description))
    try:
        yield task
    finally:
        _tasks.remove(task)


def progress(items: Iterable[T], description: str) -> Iterator[T]:
    """Name the work in hand, and count its items."""
    total = f" of {len(items):,}" if isinstance(items, Sized) else ""
    with doing(description) as task:
        for number, item in enumerate(items, 1):
            task.text = f"{description} ({number:,}{total})"
            yield item


@cache
def _start_reporting() -> None:
    """A forked process finds this done, and so leaves the reports to its parent."""
    Thread(target=_report, daemon=True).start()


def _report() -> None:
    while True:
        time.sleep(_TICK)
        if tasks := _tasks.copy():
            seconds = int(time.monotonic() - tasks[0].started)
            if seconds >= tasks[0].reported + _PAUSE:
                tasks[0].reported = seconds
                texts = dict.fromkeys([tasks[0].text, tasks[-1].text])
                LOGGER.info("%d:%02d %s", *divmod(seconds, 60), ": ".join(texts))
