"""Estimates that reweight logged steps: importance sampling, and the doubly robust estimate."""

from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions

# Past the step where fewer episodes than this carry the weight, a correction is only noise.
LEAST_EFFECTIVE = 20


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


def weighted_importance(data: Transitions, weights: Weights, gamma: float) -> Array:
    """Return each episode's term of per-decision weighted importance sampling; their mean is it."""
    return data.episodes * np.bincount(
        data.episode, gamma**weights.step * weights.share * data.rewards
    )


def doubly_robust(
    data: Transitions, weights: Weights, gamma: float, choices: Array, values: Array
) -> Array:
    """Return each episode's fitted value, corrected by its weighted TD errors."""
    own = values[np.arange(len(values)), choices]
    errors = (
        data.rewards
        + gamma * own[data.next_state] * ~data.terminated
        - values[data.state, data.actions]
    )
    trusted = np.minimum.accumulate(weights.effective >= LEAST_EFFECTIVE)[weights.step]
    corrections = np.bincount(data.episode, gamma**weights.step * weights.share * trusted * errors)
    return own[data.state[data.first_steps]] + data.episodes * corrections
