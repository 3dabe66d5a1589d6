"""Scorers: what a search asks of a policy, whether it is simulated or estimated from a log."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import stream
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts
from basisforge.transitions.data import Transitions

_RACED = 2_000  # episodes at most, where only a budget limits them


class Scorer(Protocol):
    def __call__(self, policy: Policy, /) -> Array:
        """Return a value for each of a fixed set of episodes, so that policies compare in pairs."""


class RolloutScorer(NamedTuple):
    """Undiscounted returns under common random numbers."""

    rollouts: Rollouts
    seeds: Array
    horizon: int | None = None
    starts: Array | None = None

    def __call__(self, policy: Policy) -> Array:
        return self.rollouts.run(policy, self.seeds, self.horizon, self.starts).returns


class Scorers(NamedTuple):
    """Scorers on separate episodes, so that what won a search by luck is found out."""

    search: Scorer
    screening: Scorer  # cheap, for many finalists
    validation: Scorer  # thorough, for the few that remain
    # An error that the terms' scatter does not show.
    extra_standard_error: Callable[[Policy], float] = lambda _: 0.0
    ceiling: float = np.inf  # no validation episode can return more
    raced: RolloutScorer | None = None  # under a budget, in place of screening and validation

    @classmethod
    def simulated(
        cls, rollouts: Rollouts, seed: int, episodes: int | None, sample: Transitions
    ) -> "Scorers":
        """Return scorers that cut episodes short in the search only."""
        episodes = episodes or (100 if rollouts.compiled else 30)
        rng = stream(seed, "validation")
        sizes = (
            (max(1, episodes // 10), search_horizon(sample)),
            (max(1, episodes // 5), None),
            (episodes, None),
        )
        search, screening, validation = (
            RolloutScorer(rollouts, episode_seeds(rng, n), steps) for n, steps in sizes
        )
        along, last = sample.rewards_by_ending()
        step, horizon = along.max(initial=0), rollouts.simulator.horizon
        ceiling = (horizon - 1) * step + last.max(initial=step)
        raced = validation if rollouts.simulator.meter.is_limited else None
        return cls(search, screening, validation, ceiling=ceiling, raced=raced)

    @classmethod
    def racing(cls, simulator: Simulator, sample: Transitions, seed: int) -> "Scorers":
        """Return scorers for a last choice, which may take all that a budget has left."""
        episodes = _RACED if simulator.meter.is_limited else None
        return cls.simulated(Rollouts(simulator, sample.schema), seed, episodes, sample)


def search_horizon(transitions: Transitions) -> int:
    """Return an episode length that is enough to tell most policies apart."""
    return max(300, 2 * transitions.longest)
