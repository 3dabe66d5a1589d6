"""A time limit that every search within it keeps to."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_deadline = ContextVar("deadline", default=math.inf)
_uncounted = ContextVar("uncounted", default=0.0)


def now() -> float:
    """Return the seconds on a clock that stands still while kernels compile."""
    return time.perf_counter() - _uncounted.get()


@contextmanager
def off_the_clock() -> Iterator[None]:
    before = now()
    try:
        yield
    finally:
        _uncounted.set(time.perf_counter() - before)


def seconds_left() -> float:
    return _deadline.get() - now()


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Allow so many seconds, or what an outer limit leaves if that is less."""
    own = math.inf if seconds is None else now() + seconds
    token = _deadline.set(min(own, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


def share_of_time(share: float) -> AbstractContextManager[None]:
    return time_limit(share * seconds_left())


def in_time(items: Iterable[T]) -> Iterator[T]:
    """Yield the first item, and then others while half of the last one's time is left."""
    started = now()
    for item in items:
        yield item
        if seconds_left() < (now() - started) / 2:
            return
        started = now()
