"""Stage 2: transition files become policy files."""

from types import SimpleNamespace

from basisforge.foundation.files import atomic
from basisforge.foundation.seeds import derive_seed
from basisforge.learners.catalogue import LEARNERS
from basisforge.stages.layout import run_file, sample_file
from basisforge.stages.sources import simulator_from
from basisforge.transitions.data import load_transitions


def run(job: SimpleNamespace) -> None:
    simulator = simulator_from(job.simulator)
    with atomic(job.result) as folder:
        for number in job.runs:
            names = job.experiment, job.size, number, "learn", job.options.get("seed", 0)
            learner = LEARNERS.load(job.learner)(
                **job.options | {"seed": derive_seed(job.seed, *names)}
            )
            transitions = load_transitions(sample_file(job, number))
            learner.fit(transitions, simulator).save(run_file(folder, number))
