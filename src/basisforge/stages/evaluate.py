"""Stage 3: policies become scores."""

import json
from typing import Any

from basisforge.domains.simulator import Simulator
from basisforge.foundation.files import write_text
from basisforge.foundation.seeds import derive_seed
from basisforge.planning.jobs import EvaluateJob, GivenPolicy, Resources
from basisforge.planning.layout import run_file
from basisforge.planning.sources import simulator_from
from basisforge.policy.card import card_of
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.matching import in_own_terms
from basisforge.simulation.collectors import collect
from basisforge.simulation.metrics import (
    learning_metrics,
    returns_by_size,
    simulated_metrics,
    trouble,
)
from basisforge.simulation.model_errors import model_errors
from basisforge.simulation.rollouts import simulate
from basisforge.stages.judge import evaluate
from basisforge.transitions.data import Transitions
from basisforge.transitions.streaming import open_transitions


def run(job: EvaluateJob, _: Resources) -> None:
    simulator = simulator_from(job.batch.simulator)
    scores = [_scores(job, number, simulator) for number in job.batch.runs]
    write_text(job.result, json.dumps(scores, indent=1))


def _scores(job: EvaluateJob, number: int, simulator: Simulator | None) -> dict[str, Any]:
    batch, given = job.batch, _of_run(job.policies, number)
    seed = derive_seed(batch.seed, batch.experiment, number)
    sample_file = batch.sample_file(job.transitions, number)
    log = open_transitions(sample_file) if batch.size is None else None
    schema = log.schema if log or not simulator else simulator.observed_schema()  # type: ignore[union-attr]
    policy, metrics = in_own_terms(given.policy, schema), dict[str, float]()
    scores: dict[str, Any] = {
        "run": number,
        "samples": log.total_steps if log else batch.size,
        "metrics": metrics,
    }
    if simulator is not None:
        metrics |= simulated_metrics(policy, simulator, job.episodes, seed)
        if card := card_of(policy):
            metrics |= {"card_return": metrics["return"], "card_size": card.size}
            if card is not policy:
                tests = simulate(card, simulator, job.episodes, seed)
                metrics["card_return"] = float(tests.returns.mean())
        if isinstance(policy, LearnedPolicy) and "cards" in policy.diagnostics:
            scores["by_size"] = returns_by_size(policy, simulator, job.episodes, seed)
        if isinstance(policy, LearnedPolicy) and not log:
            scores["trouble"] = trouble(policy, open_transitions(sample_file), simulator, seed)
        if job.model_errors and isinstance(policy, LinearPolicy):
            # The theory's errors are on a second sample, drawn as the first one was.
            second = derive_seed(batch.seed, batch.experiment, batch.size_name, number, "held out")
            held_out = collect(simulator, seed=second, **job.model_errors)
            metrics |= _model_errors(policy, open_transitions(sample_file), held_out)
    if log:
        verdict = evaluate(policy, log, gamma=given.gamma, env=simulator, seed=seed)
        scores["verdict"] = verdict.to_json()
        metrics |= verdict.metrics()
    if job.against:
        other = _of_run(job.against, number).policy
        options: Any = {"env": simulator, "episodes": job.episodes, "seed": seed}
        compared = evaluate(policy, log, other, given.gamma, **options)
        scores["against"] = compared.to_json()
        found = compared.metrics().items()
        metrics |= {
            f"against_{name}": x for name, x in found if name.startswith(("gain", "better"))
        }
    if isinstance(policy, LearnedPolicy):
        metrics |= learning_metrics(policy)
    return scores


def _of_run(policies: str | GivenPolicy, number: int) -> GivenPolicy:
    return GivenPolicy(str(run_file(policies, number))) if isinstance(policies, str) else policies


def _model_errors(
    policy: LinearPolicy, sample: Transitions, held_out: Transitions
) -> dict[str, float]:
    errors = model_errors(policy, sample, held_out)
    return {
        "reward_error": errors.reward,
        "feature_error": errors.feature,
        "bellman_error": errors.bellman,
    }
