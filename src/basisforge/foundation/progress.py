"""Saying on standard error what is being done, once work turns out to be long.

A thread of its own does so, and therefore no step is silent, however long it takes.
"""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from threading import Lock, Thread
from typing import TypeVar

T = TypeVar("T")

_TICK, _ON_A_TERMINAL, _IN_A_LOG = 0.25, 1, 4  # seconds between looks, and between reports
_ERASE = "\x1b[K"


@dataclass(eq=False)
class _Task:
    text: str
    started: float = field(default_factory=time.monotonic)
    reported: int = 0  # seconds into it


_tasks: list[_Task] = []  # the outermost first
_writing = Lock()


@contextmanager
def doing(description: str) -> Iterator[_Task]:
    """Name the work in hand."""
    _start_reporting()
    _tasks.append(task := _Task(description))
    try:
        yield task
    finally:
        _tasks.remove(task)
        if task.reported and sys.stderr.isatty():
            with _writing:
                print(_ERASE, end="", file=sys.stderr, flush=True)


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
        with _writing:
            if not (tasks := _tasks.copy()):
                continue
            terminal, seconds = sys.stderr.isatty(), int(time.monotonic() - tasks[0].started)
            if seconds >= tasks[0].reported + (_ON_A_TERMINAL if terminal else _IN_A_LOG):
                tasks[0].reported = seconds
                texts = dict.fromkeys([tasks[0].text, tasks[-1].text])
                line = f"{seconds // 60}:{seconds % 60:02} {': '.join(texts)}"
                sys.stderr.write(f"{line[:79]}{_ERASE}\r" if terminal else f"{line}\n")
                sys.stderr.flush()
