"""Using the cores: a job's runs are shared among processes, each with one thread."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from multiprocessing import parent_process
from threading import Thread
from typing import Any, Literal

from threadpoolctl import ThreadpoolController

Work = Callable[[Sequence[int]], None]


def share_out(work: Work, runs: Sequence[int], processes: int) -> None:
    """Do each run in one of so many processes, which end if this one is killed."""
    if (count := min(processes, len(runs))) <= 1:
        work(runs)
        return
    with ProcessPoolExecutor(count, initializer=_end_with_parent) as pool:
        try:
            list(pool.map(work, [runs[first::count] for first in range(count)]))
        except BrokenProcessPool:
            raise OSError("a run was killed, perhaps for want of memory") from None


def _end_with_parent() -> None:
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
