"""The policy of one action."""

from dataclasses import dataclass

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema


@dataclass(frozen=True)
class Always(Policy):
    """Takes one action or, where that is not legal, the first that is."""

    schema: Schema
    action: int

    def choose(self, observations: Observations, legal: Array | None = None) -> Array:
        if legal is None:
            return np.full(len(observations), self.action)
        return np.where(legal[:, self.action], self.action, legal.argmax(axis=1))
