"""Stage 3: policy files become scores."""

import json
from types import SimpleNamespace
from typing import Any

from basisforge.collection.collectors import collect
from basisforge.evaluation.metrics import learning_metrics, simulated_metrics
from basisforge.evaluation.model_errors import model_errors
from basisforge.evaluation.own_log import own_log_verdict
from basisforge.foundation.files import write_text
from basisforge.foundation.seeds import derive_seed
from basisforge.planning.layout import run_file, sample_file
from basisforge.planning.sources import simulator_from
from basisforge.policy.linear import Policy, load_policy
from basisforge.transitions.streaming import open_transitions


def _model_errors(
    job: SimpleNamespace, number: int, policy: Policy, simulator: Any
) -> dict[str, float]:
    """Return the theory's errors on a second sample, drawn as the first one was."""
    seed = derive_seed(job.seed, job.experiment, job.size, number, "held out")
    held_out = collect(simulator, seed=seed, **job.model_errors)
    errors = model_errors(policy, open_transitions(sample_file(job, number)), held_out)
    return {
        "reward_error": errors.reward,
        "feature_error": errors.feature,
        "bellman_error": errors.bellman,
    }


def _scores(job: SimpleNamespace, number: int, simulator: Any) -> dict[str, Any]:
    policy = load_policy(run_file(job.policies, number))
    seed = derive_seed(job.seed, job.experiment, number)
    scores = {"run": number, "samples": job.size, "metrics": {}}
    if simulator is not None:
        scores["metrics"] |= simulated_metrics(policy, simulator, job.episodes, seed)
    if job.model_errors:
        scores["metrics"] |= _model_errors(job, number, policy, simulator)
    if job.size == "log":
        log = open_transitions(sample_file(job, number))
        verdict = own_log_verdict(policy, log, job.simulator, seed)
        scores |= {"samples": log.total_steps, "verdict": verdict.to_json()}
        scores["metrics"] |= verdict.metrics()
    scores["metrics"] |= learning_metrics(policy)
    return scores


def run(job: SimpleNamespace) -> None:
    simulator = simulator_from(job.simulator)
    write_text(
        job.result, json.dumps([_scores(job, number, simulator) for number in job.runs], indent=1)
    )
