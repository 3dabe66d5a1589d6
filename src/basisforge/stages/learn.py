"""Stage 2: transition files become policy files."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from basisforge.domains.simulator import Simulator
from basisforge.evaluation.holdout import fingerprint, split
from basisforge.foundation.processes import share_out
from basisforge.foundation.seeds import derive_seed
from basisforge.learners.base import Learner
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.layout import run_file, sample_file
from basisforge.planning.sources import simulator_from
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions
from basisforge.transitions.streaming import open_transitions


def learn_from_log(
    learner: Learner, log: Transitions, simulator: Simulator | None, seed: int
) -> Policy:
    """Without a simulator to test in, a quarter of the episodes is set aside for the verdict."""
    log = replace(log, provenance={**log.provenance, "fingerprint": fingerprint(log)})
    return learner.fit(log if simulator else split(log, seed)[0], simulator)


def run(job: SimpleNamespace) -> None:
    """Finished runs and checkpoints wait in the job's own folder, where a rerun finds them."""
    done = job.work / "done"
    done.mkdir(parents=True, exist_ok=True)
    left = [number for number in job.runs if not run_file(done, number).exists()]
    LEARNERS.load(job.learner)  # imported once, before any process is forked
    share_out(partial(_learn_runs, job), left, job.threads)
    Path(job.result).parent.mkdir(parents=True, exist_ok=True)
    done.replace(job.result)
    shutil.rmtree(job.work)


def _learn_runs(job: SimpleNamespace, numbers: Sequence[int]) -> None:
    simulator = simulator_from(job.simulator)
    kind = LEARNERS.load(job.learner)
    for number in numbers:
        seed = derive_seed(job.seed, job.experiment, job.size, number, "learn")
        options = job.options | {"seed": derive_seed(seed, job.options.get("seed", 0))}
        if "checkpoint" in kind.model_fields:
            options["checkpoint"] = job.work / f"run-{number}.checkpoint"
        learner = kind(**options)
        sample = open_transitions(sample_file(job, number))
        if job.size == "log":
            policy = learn_from_log(learner, sample, simulator, seed)
        else:
            policy = learner.fit(sample, simulator)
        # Saved outside `done`, so that a killed job leaves no scratch file among the results.
        policy.save(latest := job.work / f"run-{number}.latest")
        latest.replace(run_file(job.work / "done", number))
