"""Settling among a few policies with the simulator steps that are left."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from basisforge.domains.meter import OutOfSteps
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import seconds_left
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts


def race(policies: Sequence[Policy], rollouts: Rollouts, seeds: Array) -> dict[int, Array]:
    """Return the last two policies' returns, by place, on the episodes that both finished.

    This is sequential halving (Karnin, Koren and Somekh, 2013), on common episodes. Of equal
    policies the earliest stays. With no room for one episode each, fewer or none are returned.
    """
    returns: dict[int, list[float]] = {place: [] for place in range(len(policies))}
    meter, played = rollouts.simulator.meter, 0
    for stages in range(max(math.ceil(math.log2(len(policies))), 1), 0, -1):
        floor = meter.left * (1 - 1 / stages)
        most = played + (len(seeds) - played) // stages
        with suppress(OutOfSteps):
            while played < most and (not played or (meter.left > floor and seconds_left() > 0)):
                for place, own in returns.items():
                    own.append(rollouts.run(policies[place], seeds[played : played + 1]).returns[0])
                played += 1
        returns = {place: own[: played or 1] for place, own in returns.items() if own}
        ranked = sorted(returns, key=lambda place: -np.mean(returns[place]))
        returns = {p: returns[p] for p in sorted(ranked[: max((len(ranked) + 1) // 2, 2)])}
    return {place: np.array(own) for place, own in returns.items()}
