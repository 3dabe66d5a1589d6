"""Stage 2: transition files become policy files."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from basisforge.domains.simulator import Simulator
from basisforge.estimation.holdout import earlier_parts, placed_in
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import time_for, time_limit
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.processes import share_out, side_by_side
from basisforge.foundation.seeds import derive_seed
from basisforge.learners.base import Learner
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.jobs import LearnJob, Resources
from basisforge.planning.layout import run_file
from basisforge.planning.sources import simulator_from
from basisforge.policy.learned import LearnedPolicy
from basisforge.transitions.data import Transitions
from basisforge.transitions.streaming import open_transitions


def learn_from_log(
    learner: Learner,
    log: Transitions,
    simulator: Simulator | None,
    cores: int = 1,
    meanwhile: Callable[[], object] = lambda: None,
) -> LearnedPolicy:
    """Learn from all of a log but its `future`. Where nothing is left to judge that policy, also
    learn the versions that the log can judge. `meanwhile` is other work for this process."""
    learner = learner.following(learner.plan(log, simulator))
    if simulator is not None or log.later is not None:
        meanwhile()
        return learner.fit(log if log.later is None else log.select(~log.later), simulator)
    with time_limit(learner.seconds):
        parts = earlier_parts(log, learner.seed)
        with time_for("final version" if parts else "turn"):
            policy = side_by_side(meanwhile, lambda: learner.fit(log), cores)[1]
        if not parts:
            return policy

        def again(steps: Array, turns: int) -> LearnedPolicy:
            with time_for("turn", turns):
                return placed_in(log, steps, learner.for_less_data(policy).fit(log.select(steps)))

        half, quarter = (
            partial(again, parts[0], 2 if cores == 1 else 1),
            partial(again, parts[1], 1),
        )
        earlier = side_by_side(half, quarter, cores)
    seconds = sum(each.diagnostics["seconds"] for each in (policy, *earlier))
    card = policy.readable and _with_earlier(
        policy.readable, [each.readable or each for each in earlier]
    )
    policy = policy.with_record(
        readable=card, diagnostics=Group(policy.diagnostics, seconds=seconds)
    )
    return _with_earlier(policy, earlier)


def _with_earlier(policy: LearnedPolicy, earlier: Sequence[LearnedPolicy]) -> LearnedPolicy:
    bare = (each.with_record(readable=None, diagnostics=Group(), provenance={}) for each in earlier)
    return policy.with_record(earlier=tuple(bare))


def run(job: LearnJob, resources: Resources) -> None:
    """Finished runs and checkpoints wait in the job's own folder, where a rerun finds them."""
    done = resources.work / "done"
    done.mkdir(parents=True, exist_ok=True)
    left = [number for number in job.batch.runs if not run_file(done, number).exists()]
    LEARNERS.load(job.learner)  # imported once, before any process is forked
    cores = max(resources.threads // len(job.batch.runs), 1)
    share_out(partial(_learn_runs, job, resources.work, cores), left, resources.threads)
    Path(job.result).parent.mkdir(parents=True, exist_ok=True)
    done.replace(job.result)
    shutil.rmtree(resources.work)


def _learn_runs(job: LearnJob, work: Path, cores: int, numbers: Sequence[int]) -> None:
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
            policy = learn_from_log(learner, sample, simulator, cores)
        else:
            policy = learner.fit(sample, simulator)
        # Saved outside `done`, so that a killed job leaves no scratch file among the results.
        latest = work / f"run-{number}.latest"
        if policy.added:
            policy.added.save(latest)
            latest.replace(work / "done" / f"added-{number}.h5")
        policy.save(latest)
        latest.replace(run_file(work / "done", number))
