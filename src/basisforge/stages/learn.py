"""Stage 2: transition files become policy files."""

from dataclasses import replace
from types import SimpleNamespace

from basisforge.domains.simulator import Simulator
from basisforge.evaluation.holdout import fingerprint, split
from basisforge.foundation.files import atomic
from basisforge.foundation.seeds import derive_seed
from basisforge.learners.base import Learner
from basisforge.learners.catalogue import LEARNERS
from basisforge.policy.linear import Policy
from basisforge.stages.layout import run_file, sample_file
from basisforge.stages.sources import simulator_from
from basisforge.transitions.data import Transitions, load_transitions


def learn_from_log(
    learner: Learner, log: Transitions, simulator: Simulator | None, seed: int
) -> Policy:
    """Without a simulator to test in, a quarter of the episodes is set aside for the verdict."""
    log = replace(log, provenance={**log.provenance, "fingerprint": fingerprint(log)})
    return learner.fit(log if simulator else split(log, seed)[0], simulator)


def run(job: SimpleNamespace) -> None:
    simulator = simulator_from(job.simulator)
    with atomic(job.result) as folder:
        for number in job.runs:
            seed = derive_seed(job.seed, job.experiment, job.size, number, "learn")
            options = job.options | {"seed": derive_seed(seed, job.options.get("seed", 0))}
            learner, sample = (
                LEARNERS.load(job.learner)(**options),
                load_transitions(sample_file(job, number)),
            )
            policy = (
                learn_from_log(learner, sample, simulator, seed)
                if job.size == "log"
                else learner.fit(sample, simulator)
            )
            policy.save(run_file(folder, number))
