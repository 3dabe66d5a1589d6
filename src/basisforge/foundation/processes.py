"""Sharing a job's runs among processes."""

import sys
from collections.abc import Callable, Sequence
from multiprocessing import Process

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
