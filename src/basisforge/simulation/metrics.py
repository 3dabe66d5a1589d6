"""The numbers reported for one policy."""

from functools import lru_cache

import numpy as np

from basisforge.domains.simulator import Simulator
from basisforge.foundation.seeds import stream
from basisforge.policy.card import card_of
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.simulation.collectors import record
from basisforge.simulation.exact import ExactMetrics
from basisforge.simulation.rollouts import simulate
from basisforge.simulation.samples import Samples
from basisforge.transitions.data import Transitions

_FROM_LEARNING = ("seconds", "converged", "simulator_steps")
_COMPARED, _FEW = 20, 10  # episodes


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
        exact = exact_metrics(simulator.for_tests())(policy, seed)
    tests = simulate(policy, simulator, episodes, seed)
    measures = {
        "return": tests.returns,
        "steps": tests.steps,
        "success": simulator.succeeded(tests),
    }
    return exact | {name: float(each.mean()) for name, each in measures.items() if each is not None}


def card_metrics(
    policy: Policy, simulator: Simulator, episodes: int, seed: int
) -> dict[str, float]:
    if (card := card_of(policy)) is None:
        return {}
    returns = simulate(card, simulator, episodes, seed).returns
    return {"card_return": float(returns.mean()), "card_size": card.size}


def trouble(
    policy: LinearPolicy, sample: Transitions, simulator: Simulator, seed: int
) -> str | None:
    """Return why a policy may have learned nothing, if random actions do as well as it does."""
    if "trouble" in policy.diagnostics:
        return policy.diagnostics["trouble"]
    drawn = record(simulator, Samples(episodes=[_COMPARED]), stream(seed, "random")).returns()
    own = simulate(policy, simulator, _COMPARED, seed).returns
    error = np.hypot(own.std(), drawn.std()) / _COMPARED**0.5
    # Where episodes vary more than policies do, so few of them cannot say.
    if own.mean() > drawn.mean() or (own.mean() > drawn.mean() - 2 * error and error > 0):
        return None
    _, counts = np.unique(sample.rewards, return_counts=True)
    if (rare := max(len(sample) - counts.max(), int(sample.terminated.sum()))) < _FEW:
        cause = f"The sample reached a reward or an end only {rare} times: collect more"
    elif not policy.diagnostics.get("converged", True):
        cause = "The solver did not converge: try `solver: fitted-q`"
    else:
        cause = "Its features may not suit the task, or the sample may lack the states that matter"
    return f"It does no better than random actions. {cause}. `auto` collects again as it learns."
