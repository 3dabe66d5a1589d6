"""Choosing one of several policies: by fresh episodes, or under a budget by a race."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from basisforge.domains.meter import OutOfSteps
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, seconds_left, time_for
from basisforge.foundation.selection import ABOUT_AS_GOOD, simplest
from basisforge.learners.scorers.scorers import RolloutScorer, Scorer, Scorers
from basisforge.policy.protocol import Policy

_SHORTLIST = 5  # policies, which screening leaves for validation


def choose(policies: Sequence[Policy], scorers: Scorers, errors: float = ABOUT_AS_GOOD) -> int:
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
    if len(places) == 1:
        return 0
    if scorers.raced:
        last = race(policies, scorers.raced)
        return list(last)[simplest(list(last.values()), errors)] if last else 0
    if len(policies) > _SHORTLIST:
        with time_for("candidates"):
            means = np.mean(scored(scorers.screening, places, _SHORTLIST - 1), axis=1)
        places = sorted({0, *np.argsort(-means, kind="stable")[: _SHORTLIST - 1].tolist()})
    scores = scored(scorers.validation, places, 1)
    extra = [scorers.extra_standard_error(policies[place]) for place in places[: len(scores)]]
    return places[simplest(scores, errors, np.array(extra))]


def race(policies: Sequence[Policy], episodes: RolloutScorer) -> dict[int, Array]:
    """Return the last two policies' returns, by place, on the episodes that both finished.

    This is sequential halving (Karnin, Koren and Somekh, 2013), on common episodes. Of equal
    policies the earliest stays. With no room for one episode each, fewer or none are returned.
    """
    returns: dict[int, list[float]] = {place: [] for place in range(len(policies))}
    rollouts, seeds = episodes.rollouts, episodes.seeds
    meter, played = rollouts.simulator.meter, 0
    for stages in range(max(math.ceil(math.log2(len(policies))), 1), 0, -1):
        floor = meter.left * (1 - 1 / stages)
        most = played + (len(seeds) - played) // stages
        with suppress(OutOfSteps):
            while played < most and (not played or (meter.left > floor and seconds_left() > 0)):
                for place, own in returns.items():
                    seed = seeds[played : played + 1]
                    own.append(rollouts.run(policies[place], seed, episodes.horizon).returns[0])
                played += 1
        returns = {place: own[: played or 1] for place, own in returns.items() if own}
        ranked = sorted(returns, key=lambda place: -np.mean(returns[place]))
        returns = {p: returns[p] for p in sorted(ranked[: max((len(ranked) + 1) // 2, 2)])}
    return {place: np.array(own) for place, own in returns.items()}
