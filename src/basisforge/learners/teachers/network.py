"""A network that goes on improving from one round of collecting to the next."""

import math

import numpy as np

from basisforge.domains.simulator import Simulator
from basisforge.foundation.clock import in_time, time_for
from basisforge.learners.scorers.choice import choose
from basisforge.learners.scorers.scorers import Scorers
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.neural_fitted_q import UPDATES_A_CACHE, NeuralFittedQ
from basisforge.transitions.data import Transitions

_UPDATES = 10_000, 150_000  # the least and the most
_UPDATES_A_STEP = 0.75
_UPDATES_AN_IMAGE = 0.4
_FIRST = 0.05  # of the updates, which come before the first round
_LAST = 0.1  # of the updates, which come after the last round
_KEPT_AT = (0.6, 0.75, 0.9)  # the shares of the updates at which a version is kept for the race


class NetworkTeacher:
    def __init__(self, network: NeuralFittedQ, sample: Transitions, steps: float) -> None:
        """`steps` is how many the sample will have in the end."""
        updates = steps * (_UPDATES_AN_IMAGE if network.has_codes else _UPDATES_A_STEP)
        self._network, self._caches = network, int(np.clip(updates, *_UPDATES)) // UPDATES_A_CACHE
        self._fitted, self._kept = 0, list[LinearPolicy]()

    def behaviour(self, sample: Transitions, done: float) -> LinearPolicy:
        return self._trained(sample, _FIRST + done * (1 - _FIRST - _LAST))

    def best(self, sample: Transitions, simulator: Simulator | None, seed: int) -> LinearPolicy:
        """Finish learning. The simulator's steps then settle among the last versions."""
        with time_for("turn" if simulator is None else "search"):
            versions = [self._trained(sample, 1), *reversed(self._kept)]
        if simulator is None:
            return versions[0]
        return versions[choose(versions, Scorers.racing(simulator, sample, seed))]

    def _trained(self, sample: Transitions, share: float) -> LinearPolicy:
        for _ in in_time(range(self._fitted, math.ceil(share * self._caches))):
            self._network.improve(sample, self._fitted / self._caches)
            self._fitted += 1
            if self._fitted in (int(each * self._caches) for each in _KEPT_AT):
                self._kept.append(self._network.policy())
        return self._network.policy()
