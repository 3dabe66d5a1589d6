"""Fitted Q evaluation, on features that owe nothing to the policy being judged."""

import hashlib

import numpy as np

from basisforge.estimation.design_choice import evaluation_design
from basisforge.estimation.importance import ImportanceSampling
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.features.rows import action_values
from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy
from basisforge.solvers.fitted_q import fitted_q_iterates
from basisforge.solvers.regression import regression
from basisforge.solvers.training import Training


class FittedQ(ImportanceSampling):
    """Its regression is prepared once, on the basis that best predicts held-out returns.

    It is as uncertain as importance sampling, since only those episodes can confirm it.
    """

    def __init__(self, nuisances: Nuisances) -> None:
        self.nuisances, training = nuisances, Training(nuisances.data, nuisances.gamma)
        returns = nuisances.baseline[nuisances.data.state] + nuisances.returns_to_go(
            nuisances.centred_rewards
        )
        design = evaluation_design(training, returns, nuisances.stream("design"))
        self._batch, self._bounds = training.batch(design.features), training.bounds
        self._first, self._group, _ = training.distinct
        self._problem = design.recipe(training).problem([self._batch], design.features.k)
        self._regress = regression(self._problem)
        self._known: dict[bytes, Array] = {}  # many policies make the same choices on a sample

    def __call__(self, policy: Policy) -> Array:
        data, choices = self.nuisances.data, self.nuisances.choices(policy)
        starts = data.state[data.first_steps]
        return self.action_values(choices)[starts, choices[starts]]

    def action_values(self, choices: Array) -> Array:
        """Return the values of each action, and then of taking `choices` from the next step on."""
        own, playing = np.zeros(len(self._first), int), self.nuisances.in_play
        own[self._group[playing]] = choices[playing]
        if (key := hashlib.sha256(own.tobytes()).digest()) not in self._known:
            only = np.eye(self._problem.actions, dtype=bool)[own]
            problem = self._problem._replace(batches=[self._batch._replace(next_allowed=only)])
            *_, solution = fitted_q_iterates(problem, self.nuisances.horizon, self._regress)
            self._known[key] = solution.weights
        return action_values(self._batch.rows, self._known[key]).clip(*self._bounds)[self._group]
