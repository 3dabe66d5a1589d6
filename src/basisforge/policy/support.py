"""The actions that a log supports in each situation."""

from typing import Any, NamedTuple

import numpy as np

from basisforge.features.layers import Linear
from basisforge.features.maps import FeatureMap
from basisforge.features.rows import action_values
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, inlined, kernel
from basisforge.transitions.frames import Observations


class Support(NamedTuple):
    """A model of the log's propensities. An action must have `ratio` of the favourite's."""

    features: FeatureMap | None  # None where propensities are taken to be the same everywhere
    weights: Array  # (actions, k)
    offset: Array  # (actions,)
    ratio: float

    def propensities(self, observations: Observations) -> Array:
        """Return (rows, actions) scores, in proportion to how often each legal action is taken."""
        if self.features is None:
            return np.tile(self.offset, (len(observations), 1))
        return action_values(self.features.rows(observations), self.weights) + self.offset

    def allowed(self, observations: Observations, legal: Array) -> Array:
        _narrow_rows(self.propensities(observations), self.ratio, allowed := legal.copy())
        return allowed

    def guard(self) -> "Guard":
        actor = Linear(self.weights) if self.features is None else self.features.actor(self.weights)
        return Guard(actor, self.offset, self.ratio, np.empty(len(self.offset)))


@compiled_methods
class Guard(NamedTuple):
    actor: Any
    offset: Array
    ratio: float
    propensities: Array

    @kernel
    def narrow(self, observation: Array, legal: Array) -> None:
        self.actor.values(observation, self.propensities)
        for action in range(len(legal)):
            self.propensities[action] += self.offset[action]
        _narrow(self.propensities, self.ratio, legal)


@inlined
def _narrow(propensities: Array, ratio: float, legal: Array) -> None:
    favourite = -np.inf
    for action in range(len(legal)):
        if legal[action]:
            favourite = max(favourite, propensities[action])
    for action in range(len(legal)):
        legal[action] &= propensities[action] >= min(favourite, ratio * favourite)


@kernel
def _narrow_rows(propensities: Array, ratio: float, legal: Array) -> None:
    for row in range(len(legal)):
        _narrow(propensities[row], ratio, legal[row])
