"""Stage 3: policy files become scores."""

from types import SimpleNamespace
from typing import Any

from basisforge.collection.collectors import collect
from basisforge.evaluation.metrics import learning_metrics, simulated_metrics
from basisforge.evaluation.model_errors import model_errors
from basisforge.foundation.files import write_csv
from basisforge.foundation.seeds import derive_seed
from basisforge.policy.linear import Policy, load_policy
from basisforge.stages.layout import run_file, sample_file
from basisforge.stages.sources import simulator_from
from basisforge.transitions.data import load_transitions


def _model_errors(
    job: SimpleNamespace, number: int, policy: Policy, simulator: Any
) -> dict[str, float]:
    """Return the theory's errors on a second sample, drawn as the first one was."""
    seed = derive_seed(job.seed, job.experiment, job.size, number, "held out")
    held_out = collect(simulator, seed=seed, **job.model_errors)
    errors = model_errors(policy, load_transitions(sample_file(job, number)), held_out)
    return {
        "reward_error": errors.reward,
        "feature_error": errors.feature,
        "bellman_error": errors.bellman,
    }


def run(job: SimpleNamespace) -> None:
    simulator, rows = simulator_from(job.simulator), []
    for number in job.runs:
        policy, metrics = load_policy(run_file(job.policies, number)), {}
        if simulator is not None:
            seed = derive_seed(job.seed, job.experiment, number)
            metrics = simulated_metrics(policy, simulator, job.episodes, seed)
        if job.model_errors:
            metrics |= _model_errors(job, number, policy, simulator)
        size = policy.provenance["steps"] if job.size == "log" else job.size
        rows += [(size, number, *item) for item in (metrics | learning_metrics(policy)).items()]
    write_csv(job.result, ("samples", "run", "metric", "value"), rows)
