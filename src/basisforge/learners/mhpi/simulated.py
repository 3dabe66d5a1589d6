"""Scoring MHPI's candidates in a simulator."""

import math
from collections.abc import Callable
from typing import NamedTuple

from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator
from basisforge.foundation.errors import InputError
from basisforge.foundation.seeds import stream
from basisforge.learners.choice.scorers import RolloutScorer, Scorers, search_horizon
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.simulation.rollouts import Rollouts
from basisforge.transitions.data import Transitions

_PYTHON_BUDGET = 400_000


class Budget(NamedTuple):
    """Simulator steps: how many are spent, and when to stop."""

    spent: Callable[[], int] = lambda: 0
    limit: float = math.inf
    deadline: float = math.inf  # by `time.perf_counter`


def simulated_scoring(
    settings: MHPISettings, transitions: Transitions, simulator: Simulator
) -> tuple[Scorers, Rollouts, Budget]:
    rollouts = Rollouts(simulator, transitions.schema)
    rng = stream(settings.seed, "search")
    starts = settings.starts or ("mixed" if rollouts.compiled else "reset")
    if starts != "reset" and not rollouts.compiled:
        raise InputError("this simulator's state cannot be set: use `starts: reset`")
    episodes = settings.rollouts or (10 if rollouts.compiled else 4)
    count = {"reset": 0, "mixed": episodes // 2, "sampled": episodes}[starts]
    states = transitions.observations[rng.choice(transitions.state, count)] if count else None
    horizon = settings.rollout_horizon or search_horizon(transitions)
    seeds = episode_seeds(rng, episodes)
    search = RolloutScorer(rollouts, seeds, horizon, states)
    limit = settings.budget or (math.inf if rollouts.compiled else _PYTHON_BUDGET)
    scorers = Scorers.simulated(rollouts, settings.seed, settings.validation, transitions)
    return scorers._replace(search=search), rollouts, Budget(lambda: rollouts.spent, limit)
