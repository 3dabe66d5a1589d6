"""A time limit that every search within it keeps to."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Each stage's share of the time that is left as it begins. They follow from the stages' usual
# times, and what a stage does not use is left to the later ones.
_SHARES = {
    "learning": 0.8,  # and then the verdict
    "final version": 0.5,  # and then the versions from a half and a quarter of the log
    "rounds": 0.7,  # and then learning from all that they collected
    "teacher": 0.5,  # and then its card
    "warm start": 0.3,  # and then the search that it starts
    "search": 0.75,  # and then the choice among what it found
    "candidates": 0.5,  # fitting or screening them, and then validating the few that remain
    "turn": 1.0,  # of something that is done several times alike
}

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


def time_for(stage: str, turns: float = 1) -> AbstractContextManager[None]:
    """Allow a stage its share of the time that is left, or one of so many equal turns of that."""
    return time_limit(_SHARES[stage] * seconds_left() / turns)


def in_time(items: Iterable[T]) -> Iterator[T]:
    """Yield the first item, and then others while half of the last one's time is left."""
    started = now()
    for item in items:
        yield item
        if seconds_left() < (now() - started) / 2:
            return
        started = now()
