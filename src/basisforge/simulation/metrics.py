"""The numbers reported for one policy."""

from functools import lru_cache

from basisforge.domains.simulator import Simulator
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.simulation.exact import ExactMetrics
from basisforge.simulation.rollouts import simulate

_FROM_LEARNING = ("seconds", "converged", "simulator_steps")


def learning_metrics(policy: LinearPolicy) -> dict[str, float]:
    recorded = {n: float(policy.diagnostics[n]) for n in _FROM_LEARNING if n in policy.diagnostics}
    return {"features": policy.features.learned, "size": policy.size, **recorded}


@lru_cache(1)
def exact_metrics(simulator: Simulator) -> ExactMetrics:
    return ExactMetrics(simulator)


def simulated_metrics(
    policy: Policy, simulator: Simulator, episodes: int, seed: int
) -> dict[str, float]:
    """Return means over test episodes, which no learner saw."""
    exact = {}
    if simulator.has_exact_metrics and isinstance(policy, LinearPolicy):
        exact = exact_metrics(simulator)(policy, seed)
    tests = simulate(policy, simulator, episodes, seed)
    measures = {
        "return": tests.returns,
        "steps": tests.steps,
        "success": simulator.succeeded(tests),
    }
    return exact | {name: float(each.mean()) for name, each in measures.items() if each is not None}
