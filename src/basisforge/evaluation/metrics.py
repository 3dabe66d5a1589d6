"""The numbers reported for one policy."""

from functools import lru_cache

from basisforge.domains.simulator import Simulator
from basisforge.evaluation.exact import ExactMetrics
from basisforge.evaluation.rollouts import simulate
from basisforge.policy.linear import Policy

_FROM_LEARNING = ("seconds", "converged", "simulator_steps")


def learning_metrics(policy: Policy) -> dict[str, float]:
    recorded = {n: float(policy.diagnostics[n]) for n in _FROM_LEARNING if n in policy.diagnostics}
    return {"features": policy.features.learned, **recorded}


@lru_cache(1)
def exact_metrics(simulator: Simulator) -> ExactMetrics:
    return ExactMetrics(simulator)


def simulated_metrics(
    policy: Policy, simulator: Simulator, episodes: int, seed: int
) -> dict[str, float]:
    """Return means over test episodes, which no learner saw."""
    exact = exact_metrics(simulator)(policy, seed) if simulator.has_exact_metrics else {}
    tests = simulate(policy, simulator, episodes, seed)
    measures = {
        "return": tests.returns,
        "steps": tests.steps,
        "success": simulator.succeeded(tests),
    }
    return exact | {name: float(each.mean()) for name, each in measures.items() if each is not None}
