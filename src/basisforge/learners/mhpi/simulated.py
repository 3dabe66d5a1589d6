"""Scoring MHPI's candidates in a simulator."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator
from basisforge.evaluation.rollouts import Rollouts
from basisforge.evaluation.scoring import RolloutScorer, Scorers
from basisforge.foundation.errors import InputError
from basisforge.foundation.seeds import stream
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.transitions.data import Transitions

_PYTHON_BUDGET, _SHORTEST_HORIZON = 400_000, 300


class Budget(NamedTuple):
    """Simulator steps: how many are spent, and when to stop."""

    spent: Callable[[], int] = int
    limit: float = math.inf


def simulated_scoring(
    settings: MHPISettings, transitions: Transitions, simulator: Simulator
) -> tuple[Scorers, Budget]:
    rollouts, rng = Rollouts(simulator, transitions.schema), stream(settings.seed, "search")
    starts = settings.starts or ("mixed" if rollouts.compiled else "reset")
    if starts != "reset" and not rollouts.compiled:
        raise InputError("this simulator's state cannot be set: use `starts: reset`")
    count = {"reset": 0, "mixed": settings.rollouts // 2, "sampled": settings.rollouts}[starts]
    states = transitions.observations[rng.choice(transitions.state, count)] if count else None
    longest = int(np.bincount(transitions.episode).max())
    horizon = settings.rollout_horizon or max(_SHORTEST_HORIZON, 2 * longest)
    seeds = episode_seeds(rng, settings.rollouts)
    search = RolloutScorer(rollouts, seeds, min(horizon, simulator.horizon), states)
    limit = settings.budget or (math.inf if rollouts.compiled else _PYTHON_BUDGET)
    scorers = Scorers.simulated(rollouts, settings.seed, settings.validation)
    return scorers._replace(search=search), Budget(lambda: rollouts.spent, limit)
