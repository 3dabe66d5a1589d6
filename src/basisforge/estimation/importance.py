"""Importance sampling: the logged rewards, weighted by how likely a policy is to meet them."""

from typing import NamedTuple

import numpy as np

from basisforge.estimation.estimator import Estimator
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy
from basisforge.transitions.data import Transitions


class Weights(NamedTuple):
    """How much each logged step counts for a policy, up to each episode's first gap."""

    step: Array  # the place in the episode
    share: Array  # of all episodes' weight at that place, ended episodes included
    effective: Array  # for each place, the effective number of episodes

    @property
    def sample_size(self) -> float:
        """The effective sample size, at the step where it is least."""
        return float(self.effective.min())


def importance_weights(data: Transitions, choices: Array, probabilities: Array) -> Weights:
    first = data.first_steps[data.episode]

    def running(values: Array) -> Array:
        totals = np.cumsum(values)
        return totals - (totals - values)[first]

    step, gap = np.arange(len(data)) - first, ~np.roll(data.continued, 1)
    agrees = running((choices[data.state] != data.actions) | (gap & (step > 0))) == 0
    ratios = np.exp(running(-np.log(probabilities)).clip(max=300)) * agrees

    def totals(values: Array) -> Array:
        """Sum at each place, where an episode that has ended keeps its last value."""
        ended = np.bincount(step + 1, values * data.terminated, step.max() + 2).cumsum()
        return np.bincount(step, values) + ended[:-1]

    weight = totals(ratios).clip(1e-300)
    return Weights(step, ratios / weight[step], weight**2 / totals(ratios**2).clip(1e-300))


class ImportanceSampling(Estimator):
    """Per-decision, and weighted (Precup, Sutton and Singh, 2000)."""

    def __init__(self, nuisances: Nuisances) -> None:
        self.nuisances = nuisances

    def __call__(self, policy: Policy) -> Array:
        return self.weighted_sums(self.weights(policy), self.nuisances.data.rewards)

    def weights(self, policy: Policy) -> Weights:
        nuisances = self.nuisances
        return importance_weights(
            nuisances.data, nuisances.choices(policy), nuisances.probabilities
        )

    def weighted_sums(self, weights: Weights, values: Array) -> Array:
        data, discounts = self.nuisances.data, self.nuisances.gamma**weights.step
        return data.episodes * np.bincount(data.episode, discounts * weights.share * values)

    def extra_standard_error(self, policy: Policy) -> float:
        """Return the error of a mean over only the episodes that follow the policy throughout."""
        spread = self.nuisances.data.returns(self.nuisances.gamma).std()
        return float(spread / max(self.weights(policy).sample_size, 1) ** 0.5)
