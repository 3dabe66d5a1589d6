"""Fitted Q evaluation, on features that owe nothing to the policy being judged."""

import hashlib
import math

import numpy as np

from basisforge.features.rows import action_values
from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy
from basisforge.solvers.fitted_q import fitted_q_iterates
from basisforge.solvers.problem import Steps
from basisforge.solvers.recipes import Design
from basisforge.solvers.regression import regression
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take

_LONGEST = 2_000


def full_horizon(transitions: Transitions, gamma: float, neglected: float = 0.002) -> int:
    """Return how many steps hold all of a value but the `neglected` share."""
    longest = 2 * transitions.longest + 10
    if gamma == 1:
        return longest
    return min(_LONGEST, math.ceil(math.log(neglected) / math.log(max(gamma, 0.1))))


class FittedValue:
    """Evaluates any number of policies on one sample, whose regression is prepared once."""

    def __init__(self, training: Training, design: Design, weights: Array | None = None) -> None:
        """`weights` counts each step so many times, for a resample."""
        self.training, self.design = training, design
        self._batch = training.batch(design.features)
        self._first, self._group, _ = training.distinct
        self._known: dict[bytes, Array] = {}  # many policies make the same choices on a sample
        if weights is not None:
            steps = Steps.of(training.transitions)._replace(counts=weights + 1e-9)
            self._batch = self._batch._replace(steps=steps.merged(self._group))
        self._problem = design.recipe(training).problem([self._batch], design.features.k)
        self._regress = regression(self._problem)
        self._iterations = full_horizon(training.transitions, training.gamma)

    def choices(self, policy: Policy) -> Array:
        """Return a policy's action at each of the sample's observations."""
        data = self.training.transitions
        distinct = take(data.observations, self._first)
        return policy.choose(distinct, data.allowed()[self._first])[self._group]

    def weights(self, choices: Array) -> Array:
        """Return the weights of the values of taking `choices` from the next step on."""
        own = choices[self._first]
        if (key := hashlib.sha256(own.tobytes()).digest()) not in self._known:
            only = np.eye(self._problem.actions, dtype=bool)[own]
            problem = self._problem._replace(batches=[self._batch._replace(next_allowed=only)])
            *_, solution = fitted_q_iterates(problem, self._iterations, self._regress)
            self._known[key] = solution.weights
        return self._known[key]

    def start_values(self, choices: Array) -> Array:
        data = self.training.transitions
        starts = data.state[data.first_steps]
        return self.action_values(choices)[starts, choices[starts]]

    def action_values(self, choices: Array) -> Array:
        values = action_values(self._batch.rows, self.weights(choices))
        return values.clip(*self.training.bounds)[self._group]
