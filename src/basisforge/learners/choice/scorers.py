"""Scorers: what a search asks of a policy, whether it is simulated or estimated from a log."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, share_of_time
from basisforge.foundation.seeds import stream
from basisforge.learners.choice.race import race
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts
from basisforge.transitions.data import Transitions

_SHORTLIST = 5


# A value for each of a fixed set of episodes. Their mean is the score and their scatter its
# uncertainty. Since every policy meets the same episodes, two policies are compared pair by pair.


class Scorer(Protocol):
    def __call__(self, policy: Policy, /) -> Array: ...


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
    extra_standard_error: Callable[[Policy], float] | None = (
        None  # an error that the terms' scatter does not show
    )
    ceiling: float = np.inf  # no validation episode can return more
    # Under a budget, what takes the place of screening and validation.
    race: Callable[[Sequence[Policy]], dict[int, Array]] | None = None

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
        settle = partial(race, rollouts=rollouts, seeds=validation.seeds)
        limited = rollouts.simulator.meter.is_limited
        return cls(search, screening, validation, None, ceiling, settle if limited else None)


def search_horizon(transitions: Transitions) -> int:
    """Return an episode length that is enough to tell most policies apart."""
    return max(300, 2 * transitions.longest)


def choose(policies: Sequence[Policy], scorers: Scorers, errors: float = 1.0) -> int:
    """Return the place of the earliest policy that fresh episodes cannot tell from the best."""

    def scored(scorer: Scorer, places: Sequence[int], enough: int) -> list[Array]:
        """Score in order, and stop once enough policies are perfect, since none later can win."""
        scores: list[Array] = []
        for place in in_time(places):
            scores.append(scorer(policies[place]))
            enough -= np.allclose(scores[-1], scorers.ceiling, rtol=1e-9, atol=0)
            if not enough:
                break
        return scores

    places = list(range(len(policies)))
    if scorers.race and len(policies) > 1:
        if not (last := scorers.race(policies)):
            return 0
        return list(last)[first_near_best(list(last.values()), errors, np.zeros(len(last)))]
    if len(policies) > _SHORTLIST:
        with share_of_time(0.5):
            means = np.mean(scored(scorers.screening, places, _SHORTLIST - 1), axis=1)
        places = sorted({0, *np.argsort(-means, kind="stable")[: _SHORTLIST - 1].tolist()})
    if len(places) == 1:
        return 0
    scores = scored(scorers.validation, places, 1)
    extra_errors = [
        scorers.extra_standard_error(policies[i]) if scorers.extra_standard_error else 0
        for i in places[: len(scores)]
    ]
    return places[first_near_best(scores, errors, np.array(extra_errors))]


def first_near_best(scores: list[Array], errors: float, extra_errors: Array) -> int:
    """Return the first entry within so many standard errors of the best, pair by pair."""
    best = int(np.mean(scores, axis=1).argmax())
    gaps = scores[best] - np.array(scores)
    error = np.hypot(
        gaps.std(axis=1) / np.sqrt(gaps.shape[1]), np.hypot(extra_errors, extra_errors[best])
    )
    return int(np.argmax(gaps.mean(axis=1) <= errors * error + 1e-12 * np.abs(scores[best]).max()))
