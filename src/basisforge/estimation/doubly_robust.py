"""Fitted Q evaluation, corrected by importance-weighted TD errors (Thomas and Brunskill, 2016)."""

import numpy as np

from basisforge.estimation.fitted_value import FittedQ
from basisforge.estimation.importance import importance_weights
from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy

# Past the step where fewer episodes than this carry the weight, a correction is only noise.
_LEAST_EFFECTIVE = 20


class DoublyRobust(FittedQ):
    def __call__(self, policy: Policy) -> Array:
        nuisances, data = self.nuisances, self.nuisances.data
        values = self.action_values(choices := nuisances.choices(policy))
        own = values[np.arange(len(values)), choices]
        errors = nuisances.td_errors(own) + own[data.state] - values[data.state, data.actions]
        weights = importance_weights(data, choices, nuisances.probabilities)
        trusted = np.minimum.accumulate(weights.effective >= _LEAST_EFFECTIVE)[weights.step]
        return own[data.state[data.first_steps]] + self.weighted_sums(weights, trusted * errors)
