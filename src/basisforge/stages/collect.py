"""Stage 1: a source becomes transition files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import basisforge
from basisforge.foundation.files import atomic
from basisforge.foundation.seeds import derive_seed
from basisforge.foundation.settings import located
from basisforge.logs.options import LogOptions
from basisforge.logs.reading import read_log
from basisforge.planning.jobs import DrawJob, ReadJob, Resources
from basisforge.planning.layout import run_file
from basisforge.planning.sources import simulator_from
from basisforge.transitions.data import Transitions
from basisforge.transitions.origin import LogOrigin


def read_checked(log: Any, options: Mapping[str, Any], simulator: Any = None) -> Transitions:
    """Read a log, and check it against the environment that will score its policies."""
    data = read_log(log, LogOptions(**options), stream=True)
    origin = data.log or LogOrigin()
    origin.check()
    if simulator is not None:
        with located(*filter(None, [origin.name])):
            simulator.check_log(data)
    return replace(data, log=origin)


def run(job: ReadJob | DrawJob, _: Resources) -> None:
    with atomic(job.result) as folder:
        if isinstance(job, ReadJob):
            log = read_checked(job.log, job.options, simulator_from(job.simulator))
            log.save(run_file(folder, None))
            return
        batch, simulator = job.batch, simulator_from(job.batch.simulator)
        assert simulator is not None
        for number in batch.runs:
            seed = derive_seed(batch.seed, batch.experiment, batch.size_name, number)
            # By the lazy name, which keeps the collectors out of a log's job and of its digest.
            basisforge.collect(simulator, seed=seed, **job.samples).save(run_file(folder, number))
