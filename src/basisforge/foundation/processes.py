"""Using the cores: work is shared among processes, each with one thread."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Any, Literal, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")
Work = Callable[[Sequence[int]], None]

_inherited: list[Callable[[], Any]] = []


def share_out(work: Work, runs: Sequence[int], processes: int) -> None:
    """Do each run in one of so many processes."""
    if (count := min(processes, len(runs))) <= 1:
        work(runs)
        return
    with _pool(count) as pool:
        list(pool.map(work, [runs[first::count] for first in range(count)]))


def side_by_side(here: Callable[[], T], aside: Callable[[], U], cores: int) -> tuple[T, U]:
    """Do two independent things, the second in a forked process if there is a core for it.

    Only on Linux is it safe to fork, which spares copying the log and importing everything again.
    """
    if cores < 2 or sys.platform != "linux":
        return here(), aside()
    with _pool(1, get_context("fork"), aside) as pool:
        theirs = pool.submit(_do_inherited)
        return here(), theirs.result()


def _do_inherited() -> Any:
    return _inherited.pop()()


@contextmanager
def _pool(count: int, context: Any = None, work: Any = None) -> Iterator[ProcessPoolExecutor]:
    """Yield processes that end if this one is killed."""
    # A forked process uses none of its parent's other threads, of which Python would warn.
    warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
    with ProcessPoolExecutor(count, context, _start, (work,)) as pool:
        try:
            yield pool
        except BrokenProcessPool:
            raise OSError("a run was killed, perhaps for want of memory") from None


def _start(work: Any) -> None:
    """Keep the work that came with a fork, and so need not be pickled, and watch the parent."""
    _inherited.append(work)

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    Thread(target=watch, args=[parent_process()], daemon=True).start()


def one_thread(kind: Literal["blas", "openmp"] = "blas") -> AbstractContextManager[Any]:
    """Hold a library to one thread, which gives the same numbers on any number of cores."""
    return _thread_pools(kind).limit(limits=1, user_api=kind)


@cache
def _thread_pools(kind: str) -> ThreadpoolController:
    """Only libraries that are loaded can be found, so scikit-learn's is looked for on its own."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()
