"""Stage 3: policy files become scores."""

from types import SimpleNamespace

from basisforge.evaluation.metrics import learning_metrics, simulated_metrics
from basisforge.foundation.files import write_csv
from basisforge.foundation.seeds import derive_seed
from basisforge.policy.linear import load_policy
from basisforge.stages.layout import run_file
from basisforge.stages.sources import simulator_from


def run(job: SimpleNamespace) -> None:
    simulator, rows = simulator_from(job.simulator), []
    for number in job.runs:
        policy, metrics = load_policy(run_file(job.policies, number)), {}
        if simulator is not None:
            seed = derive_seed(job.seed, job.experiment, number)
            metrics = simulated_metrics(policy, simulator, job.episodes, seed)
        size = policy.provenance["steps"] if job.size == "log" else job.size
        rows += [(size, number, *item) for item in (metrics | learning_metrics(policy)).items()]
    write_csv(job.result, ("samples", "run", "metric", "value"), rows)
