"""Using the cores: a job's runs are shared among processes, each with one thread."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from multiprocessing import Process
from typing import Any

from threadpoolctl import ThreadpoolController

from basisforge.foundation.errors import exit_on_mistake

Work = Callable[[Sequence[int]], None]


def share_out(work: Work, runs: Sequence[int], processes: int) -> None:
    """Give each process its share at the start. A pool's workers would outlive a killed job."""
    if (count := min(processes, len(runs))) <= 1:
        work(runs)
        return
    workers = [Process(target=_do, args=(work, runs[first::count])) for first in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    for status in filter(None, (worker.exitcode for worker in workers)):
        sys.exit(status if status > 0 else f"Error: a run was stopped by signal {-status}")


def _do(work: Work, runs: Sequence[int]) -> None:
    with exit_on_mistake():
        work(runs)


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, which gives the same numbers on any number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()
