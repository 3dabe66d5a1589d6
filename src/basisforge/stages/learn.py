"""Stage 2: transition files become policy files."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from basisforge.domains.simulator import Simulator
from basisforge.estimation.holdout import split
from basisforge.foundation.processes import share_out
from basisforge.foundation.seeds import derive_seed
from basisforge.learners.base import Learner
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.jobs import LearnJob, Resources
from basisforge.planning.layout import run_file
from basisforge.planning.sources import simulator_from
from basisforge.policy.linear import LinearPolicy
from basisforge.transitions.data import Transitions
from basisforge.transitions.streaming import open_transitions


def learn_from_log(
    learner: Learner, log: Transitions, simulator: Simulator | None, seed: int
) -> LinearPolicy:
    """Without a simulator to test in, a quarter of the episodes is set aside for the verdict."""
    return learner.fit(log if simulator else split(log, seed)[0], simulator)


def run(job: LearnJob, resources: Resources) -> None:
    """Finished runs and checkpoints wait in the job's own folder, where a rerun finds them."""
    done = resources.work / "done"
    done.mkdir(parents=True, exist_ok=True)
    left = [number for number in job.batch.runs if not run_file(done, number).exists()]
    LEARNERS.load(job.learner)  # imported once, before any process is forked
    share_out(partial(_learn_runs, job, resources.work), left, resources.threads)
    Path(job.result).parent.mkdir(parents=True, exist_ok=True)
    done.replace(job.result)
    shutil.rmtree(resources.work)


def _learn_runs(job: LearnJob, work: Path, numbers: Sequence[int]) -> None:
    batch, simulator = job.batch, simulator_from(job.batch.simulator)
    kind = LEARNERS.load(job.learner)
    for number in numbers:
        seed = derive_seed(batch.seed, batch.experiment, batch.size_name, number, "learn")
        options = job.options | {"seed": derive_seed(seed, job.options.get("seed", 0))}
        if "checkpoint" in kind.model_fields:
            options["checkpoint"] = work / f"run-{number}.checkpoint"
        learner = kind(**options)
        sample = open_transitions(batch.sample_file(job.transitions, number))
        if batch.size is None:
            policy = learn_from_log(learner, sample, simulator, seed)
        else:
            policy = learner.fit(sample, simulator)
        # Saved outside `done`, so that a killed job leaves no scratch file among the results.
        policy.save(latest := work / f"run-{number}.latest")
        latest.replace(run_file(work / "done", number))
