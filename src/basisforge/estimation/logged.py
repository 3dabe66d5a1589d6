"""A log, with the cross-fitted models that every estimator of it shares."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from basisforge.estimation.behaviour import propensities
from basisforge.estimation.boosting import CrossFitted
from basisforge.estimation.covariates import covariates, episode_levels, standardised
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.policy.protocol import Policy
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take

FOLDS, MOST_STEPS = 3, 200_000
# An episode's own mean biases a model by about one part in its length (Nickell, 1981).
_LEVEL_STEPS = 10
_MANY = 20  # episodes
LEAST_PROPENSITY = 0.01  # an estimate below this is noise, and would give one step all the weight


def horizon_of(data: Transitions, gamma: float) -> int:
    """Return how many steps hold all but 0.2% of a value or, undiscounted, the log's longest."""
    return data.longest if gamma == 1 else math.ceil(math.log(0.002) / math.log(max(gamma, 0.1)))


class Logged:
    """Arrays have a row for each step or, where their docstring says so, for each observation."""

    def __init__(self, data: Transitions, gamma: float, rng: np.random.Generator) -> None:
        # Undiscounted rewards have a sum only up to a horizon, and a log can show only its own.
        at_horizon = (gamma == 1) & (data.times == data.longest - 1)
        ends = {
            "terminated": data.terminated | at_horizon,
            "truncated": data.truncated & ~at_horizon,
        }
        # These models are never stored, so they may use every label.
        self.data = replace(data, **ends, rest=None, min_episodes=1)
        self.gamma, self.rng, self.horizon = float(gamma), rng, horizon_of(data, gamma)
        self.folds = self.per_observation(data.folds(FOLDS, rng))
        self.discounts = self.gamma * ~self.data.terminated  # of what follows each step

    def per_observation(self, values: Array, later: int = 0) -> Array:
        """Give each observation its step's value, or for a last one that before it plus `later`."""
        data, spread = self.data, np.zeros(len(self.data.observations), values.dtype)
        spread[data.next_state], spread[data.state] = values + later, values
        return spread

    @cached_property
    def in_play(self) -> Array:
        """Flags the observations at which a policy would act."""
        flags = np.zeros(len(self.data.observations), bool)
        flags[self.data.state] = flags[self.data.next_state[self.discounts > 0]] = True
        return flags

    def choices(self, policy: Policy) -> Array:
        """Return a policy's action at each observation in play, and 0 at the others."""
        data, chosen = self.data, np.zeros(len(self.in_play), np.int64)
        legal = None if data.legal is None else data.legal[self.in_play]
        chosen[self.in_play] = policy.choose(take(data.observations, self.in_play), legal)
        return chosen

    @cached_property
    def ends_by_clock(self) -> bool:
        """Whether episodes that reach one length all end there, and are too many for chance."""
        last = self.data.times == self.data.longest - 1
        return bool(
            self.data.terminated[last].all() and last.sum() > min(_MANY, self.data.episodes / 2)
        )

    @cached_property
    def baseline(self) -> Array:
        """For each observation, the value of knowing nothing but, at most, the time.

        Taking it out leaves the models nothing to learn from a constant in the rewards.
        """
        data = self.data
        if self.ends_by_clock:
            means = np.bincount(data.times, self.to_come(data.rewards)) / np.bincount(data.times)
            return np.append(means, 0)[self.per_observation(data.times, 1)]
        return np.full(len(self.in_play), data.rewards.mean() / (1 - self.discounts.mean()))

    def td_errors(self, values: Array) -> Array:
        """Return each step's error, given a value for each observation."""
        data = self.data
        return data.rewards + self.discounts * values[data.next_state] - values[data.state]

    def to_come(self, rewards: Array) -> Array:
        """Return each step's discounted sum, as far as the record goes."""
        _accumulate(sums := rewards.astype(np.float64), self.data.continued * self.discounts)
        return sums

    @cached_property
    def _seen(self) -> Array:
        errors = self.td_errors(self.baseline)
        return covariates(self.data, np.column_stack([errors, self.to_come(errors)]), self.folds)

    @cached_property
    def _timed(self) -> Array:
        if self.data.longest == 1:
            return self._seen
        times = self.per_observation(self.data.times, 1)
        return np.column_stack([self._seen, standardised(1.0 * times)])

    @cached_property
    def covariates(self) -> Array:
        """A row for each observation, with any clock that ends episodes, and their own level."""
        data = self.data
        known = self._timed if self.ends_by_clock else self._seen
        if (
            len(data) < _LEVEL_STEPS * data.episodes
            or data.terminated[data.times < data.longest - 1].any()
        ):
            return known
        values, folds = np.column_stack([known[data.state], data.actions]), self.folds[data.state]
        errors = self.td_errors(self.baseline)
        levels = episode_levels(data, errors - CrossFitted(values, errors, folds)(values, folds))
        return known if levels is None else np.column_stack([known, self.per_observation(levels)])

    @cached_property
    def propensities(self) -> Array:
        """For each observation, the estimated chance that the log takes each action."""
        data, actions = self.data, np.full(len(self.in_play), -1)
        actions[data.state] = data.actions
        values, legal = self._timed[self.in_play], data.allowed()[self.in_play]
        chances = np.full(data.allowed().shape, 1 / legal.shape[1])
        chances[self.in_play] = propensities(
            values,
            actions[self.in_play],
            legal,
            self.folds[self.in_play],
            data.probabilities is None,
        )
        return chances

    @cached_property
    def probabilities(self) -> Array:
        """The chance of each step's own action: as logged, or else estimated."""
        data = self.data
        if data.probabilities is not None:
            return data.probabilities
        # An action that is rare everywhere has a small chance that is no noise.
        least = np.minimum(LEAST_PROPENSITY, np.bincount(data.actions) / len(data) / 2)
        return self.propensities[data.state, data.actions].clip(least[data.actions])

    def expected_errors(self, actions: Array | None = None) -> Array:
        """Return, for each observation and its action, the baseline's expected TD error."""
        if actions is None:
            return self._errors_by_state(self.covariates, self.folds)
        return self._errors_by_action(np.column_stack([self.covariates, actions]), self.folds)

    @cached_property
    def _errors_by_state(self) -> CrossFitted:
        return self.regression(self.td_errors(self.baseline))

    @cached_property
    def _errors_by_action(self) -> CrossFitted:
        values = np.column_stack([self.covariates[self.data.state], self.data.actions])
        return CrossFitted(values, self.td_errors(self.baseline), self.folds[self.data.state])

    def regression(self, targets: Array) -> CrossFitted:
        return CrossFitted(self.covariates[self.data.state], targets, self.folds[self.data.state])


@kernel
def _accumulate(sums: Array, discounts: Array) -> None:
    for step in range(len(sums) - 2, -1, -1):
        sums[step] += discounts[step] * sums[step + 1]
