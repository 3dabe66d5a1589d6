"""Scoring MHPI's candidates in a simulator."""

from basisforge.domains.chance import episode_seeds
from basisforge.domains.meter import Meter
from basisforge.domains.simulator import Simulator
from basisforge.foundation.errors import InputError
from basisforge.foundation.seeds import stream
from basisforge.learners.mhpi.settings import MHPISettings
from basisforge.learners.scorers.scorers import RolloutScorer, Scorers, search_horizon
from basisforge.simulation.rollouts import Rollouts
from basisforge.transitions.data import Transitions

_FOR_CHAINS = 0.75  # of a budget. The rest is for their finalists.
_LEAST_SCORES = 10  # that a budget must have room for, or no chain could begin


def simulated_scoring(
    settings: MHPISettings, transitions: Transitions, simulator: Simulator
) -> tuple[Scorers, Rollouts, Meter | None]:
    """The chains' meter is None where the budget could run out before the chains began."""
    own = simulator.within(_FOR_CHAINS * simulator.meter.left)
    rollouts = Rollouts(own, transitions.schema)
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
    last = Rollouts(simulator, transitions.schema)
    scorers = Scorers.simulated(last, settings.seed, settings.validation, transitions)
    affordable = own.meter.left >= _LEAST_SCORES * episodes * min(horizon, simulator.horizon)
    return scorers._replace(search=search), rollouts, own.meter if affordable else None
