"""Stage 1: a source becomes transition files."""

from types import SimpleNamespace
from typing import Any

import basisforge
from basisforge.domains.catalogue import make_simulator
from basisforge.foundation.files import atomic
from basisforge.foundation.seeds import derive_seed
from basisforge.foundation.settings import located
from basisforge.planning.layout import run_file
from basisforge.transitions.data import Transitions
from basisforge.transitions.reading import read_transitions
from basisforge.transitions.streaming import is_transition_file, open_transitions


def read_log(
    log: Any, options: dict[str, Any], simulator: Any = None, stream: bool = False
) -> Transitions:
    """Read a log, and check it against the environment that will score its policies."""
    streamable = stream and not options and is_transition_file(log)
    transitions = open_transitions(log) if streamable else read_transitions(log, **options)
    if simulator is not None:
        with located(str(log)):
            simulator.check_log(transitions)
    return transitions


def run(job: SimpleNamespace) -> None:
    simulator = job.simulator and make_simulator(**job.simulator)
    with atomic(job.result) as folder:
        if hasattr(job, "log"):
            read_log(job.log, job.options, simulator).save(run_file(folder, None))
            return
        for number in job.runs:
            seed = derive_seed(job.seed, job.experiment, job.size, number)
            # By the lazy name, which keeps the collectors out of a log's job and of its digest.
            basisforge.collect(simulator, seed=seed, **job.samples).save(run_file(folder, number))
