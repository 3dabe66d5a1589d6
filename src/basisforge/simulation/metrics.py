"""The numbers reported for one policy."""

from functools import lru_cache
from typing import Any

import numpy as np

from basisforge.domains.simulator import Simulator
from basisforge.foundation.seeds import stream
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.protocol import Policy
from basisforge.simulation.collectors import record
from basisforge.simulation.exact import ExactMetrics
from basisforge.simulation.rollouts import simulate
from basisforge.simulation.samples import Samples
from basisforge.transitions.data import Transitions

_FROM_LEARNING = ("seconds", "converged", "simulator_steps")
_EPISODES_A_SIZE = 20  # which is enough for a figure
_FIRST_EPISODES, _MOST_STEPS, _FEW = 10, 20_000, 10


def learning_metrics(policy: LearnedPolicy) -> dict[str, float]:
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
    if simulator.has_exact_metrics and isinstance(policy, LearnedPolicy):
        exact = exact_metrics(simulator.for_tests())(policy, seed)
    tests = simulate(policy, simulator, episodes, seed)
    measures = {
        "return": tests.returns,
        "steps": tests.steps,
        "success": simulator.succeeded(tests),
    }
    return exact | {name: float(each.mean()) for name, each in measures.items() if each is not None}


def returns_by_size(
    policy: LearnedPolicy, simulator: Simulator, episodes: int, seed: int
) -> dict[str, Any]:
    """Return the size and the return of each card on a search's record, and of its teacher."""
    points = []
    for lines in policy.diagnostics["cards"]:
        card = Card.written(dict(enumerate(lines, 1))).rebound(policy.schema)
        tests = simulate(card, simulator, min(episodes, _EPISODES_A_SIZE), seed)
        points.append((card.size, float(tests.returns.mean())))
    return {"cards": points, "teacher": policy.diagnostics["teacher"]}


def trouble(
    policy: LearnedPolicy, sample: Transitions, simulator: Simulator, seed: int
) -> str | None:
    """Return why a policy may have learned nothing, if random actions do as well as it does."""
    if "trouble" in policy.diagnostics:
        return policy.diagnostics["trouble"]
    if _beats_random(policy, simulator, seed):
        return None
    _, counts = np.unique(sample.rewards, return_counts=True)
    if max(len(sample) - counts.max(), sample.terminated.sum()) < _FEW:
        cause = (
            "The sample seldom reached a reward or an end, which may be too little for this method"
        )
    elif not policy.diagnostics.get("converged", True):
        cause = "The solver did not converge: try fitted Q"
    else:
        cause = "Its features may not suit the task, or the sample may lack the states that matter"
    return f"Tests cannot tell it from random actions. {cause}."


def _beats_random(policy: LearnedPolicy, simulator: Simulator, seed: int) -> bool:
    """Play more episodes until the lead is two standard errors, or they grow too long to go on."""
    episodes = _FIRST_EPISODES
    while True:
        drawn = record(simulator, Samples(episodes=[episodes]), stream(seed, "random"))
        own, theirs = simulate(policy, simulator, episodes, seed), drawn.returns()
        lead = own.returns.mean() - theirs.mean()
        margin = 2 * np.hypot(own.returns.std(), theirs.std()) / episodes**0.5
        if abs(lead) >= margin or len(drawn) + own.steps.sum() > _MOST_STEPS:
            return bool(lead > margin / 2)
        episodes *= 4
