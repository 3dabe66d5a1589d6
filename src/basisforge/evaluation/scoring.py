"""Scorers: what a search asks of a policy, whether it is simulated or estimated from a log."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.evaluation.rollouts import Rollouts
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import stream
from basisforge.policy.linear import Policy

_SHORTLIST = 5


class Scorer(Protocol):
    def __call__(self, policy: Policy) -> Array:
        """Return a value for each of a fixed set of episodes.

        Their mean is the score and their scatter its uncertainty. Since every policy meets the same
        episodes, two policies are compared pair by pair.
        """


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

    @classmethod
    def simulated(cls, rollouts: Rollouts, seed: int, episodes: int | None = None) -> "Scorers":
        episodes, rng = episodes or (100 if rollouts.compiled else 30), stream(seed, "validation")
        counts = max(1, episodes // 5), max(1, episodes // 5), episodes
        return cls(*(RolloutScorer(rollouts, episode_seeds(rng, count)) for count in counts))


def choose(policies: Sequence[Policy], scorers: Scorers) -> int:
    """Return the place of the earliest policy that fresh episodes cannot tell from the best."""
    places = np.arange(len(policies))
    if len(policies) > _SHORTLIST:
        means = np.array([scorers.screening(policy).mean() for policy in policies])
        places = np.sort(np.argsort(-means, kind="stable")[:_SHORTLIST])
    if len(places) == 1:
        return 0
    return int(places[first_near_best([scorers.validation(policies[i]) for i in places.tolist()])])


def first_near_best(scores: list[Array], errors: float = 1.0) -> int:
    """Return the first entry within so many standard errors of the best, pair by pair."""
    best = max(scores, key=np.mean)
    gaps = best - np.array(scores)
    slack = errors * gaps.std(axis=1) / np.sqrt(len(best)) + 1e-12 * np.abs(best).max()
    return int(np.argmax(gaps.mean(axis=1) <= slack))
