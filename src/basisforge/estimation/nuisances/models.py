"""A log, with the models that every estimator of it shares."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from basisforge.estimation.nuisances.covariates import Covariates, Encoding
from basisforge.estimation.nuisances.folds import FOLDS, Cases, CrossFitted, adapts_to_rewards
from basisforge.estimation.nuisances.outcomes import Outcomes
from basisforge.estimation.nuisances.propensities import Propensities
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.seeds import stream
from basisforge.policy.protocol import Policy
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take

MOST_STEPS = 200_000  # that the models are fitted to
LEAST_PROPENSITY = 0.01  # an estimate below this is noise, and would give one step all the weight
# An episode's own mean biases a model by about one part in its length (Nickell, 1981).
_LEVEL_STEPS = 10
_LEAST_SHARE = 0.01  # of the rewards' variance, below which episodes' levels change no estimate
_MANY = 20  # episodes


def horizon_of(data: Transitions, gamma: float) -> int:
    """Return how many steps hold all but 0.2% of a value or, undiscounted, the log's longest."""
    return data.longest if gamma == 1 else math.ceil(math.log(0.002) / math.log(max(gamma, 0.1)))


class Nuisances:
    """Arrays have a row for each step or, where their docstring says so, for each observation.

    Each model is fitted when it is first needed, and has a random stream of its own. So none
    depends on what was asked before it.
    """

    def __init__(self, data: Transitions, gamma: float, rng: np.random.Generator) -> None:
        # Undiscounted rewards have a sum only up to a horizon, and a log can show only its own.
        at_horizon = (gamma == 1) & (data.times == data.longest - 1)
        censored = np.zeros(len(data), bool) if data.censored is None else data.censored
        self.censored = censored & ~at_horizon
        self.recorded = data.in_memory().with_min_episodes(1)  # these models are never stored
        self.data = replace(
            self.recorded,
            terminated=data.terminated | at_horizon,
            truncated=data.truncated & ~at_horizon,
            censored=self.censored if self.censored.any() else None,
        )
        self.gamma, self.horizon = float(gamma), horizon_of(data, gamma)
        self._seed, self.units = int(rng.integers(2**62)), data.units
        self.folds = self.per_observation(data.folds(FOLDS, self.stream("folds")))
        self.discounts = self.gamma * ~self.data.terminated  # of what follows each step
        self.is_chained = bool(self.discounts.any()) and data.unit_count > 1

    def stream(self, *names: str | int) -> np.random.Generator:
        return stream(self._seed, *names)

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
        data = self.data
        legal = None if data.legal is None else data.legal[self.in_play]
        return self.spread(policy.choose(take(data.observations, self.in_play), legal))

    def spread(self, values: Array) -> Array:
        """Give each observation in play its row of the values, and the others zeros."""
        every = np.zeros((len(self.in_play), *values.shape[1:]), values.dtype)
        every[self.in_play] = values
        return every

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
        if not self.ends_by_clock:
            return np.full(len(self.in_play), data.rewards.mean() / (1 - self.discounts.mean()))
        counts, values = np.bincount(data.times), np.zeros(data.longest + 1)
        rewards, going = (
            np.bincount(data.times, x) / counts for x in (data.rewards, self.discounts)
        )
        for time in reversed(range(data.longest)):
            values[time] = rewards[time] + going[time] * values[time + 1]
        return values[self.per_observation(data.times, 1)]

    @cached_property
    def centred_rewards(self) -> Array:
        """The baseline's TD errors. Their values are the rewards' own, less the baseline."""
        data, values = self.data, self.baseline
        return data.rewards + self.discounts * values[data.next_state] - values[data.state]

    def td_errors(self, values: Array) -> Array:
        """Return each step's error, given a value for each observation."""
        return self.centred_rewards + self.changes(values - self.baseline)

    def changes(self, values: Array, steps: Array | slice = slice(None)) -> Array:
        """Return each step's discounted next value less its own, for one or more columns of values.

        Where a record stops, the value is taken to stay. The steps like it whose records go on make
        up for that, by their `staying` weights.
        """
        own, following = values[self.data.state[steps]].T, values[self.data.next_state[steps]].T
        return (self.discounts[steps] * (own + self.staying[steps] * (following - own)) - own).T

    def returns_to_go(self, rewards: Array) -> Array:
        """Return each step's discounted sum, as far as the record goes."""
        _accumulate(sums := rewards.astype(np.float64), self.data.continued * self.discounts)
        return sums

    @cached_property
    def encoding(self) -> Encoding:
        outcomes = np.column_stack([self.centred_rewards, self.returns_to_go(self.centred_rewards)])
        return Encoding(self.data, outcomes, self.folds)

    @cached_property
    def adaptive(self) -> bool:
        return adapts_to_rewards(self.data)

    @cached_property
    def _seen(self) -> Cases:
        rows, period = np.flatnonzero(self.in_play), self.data.period
        covariates = self.encoding(self.data, rows, self.folds[rows])
        periods = (
            self.per_observation(period)[rows] if self.adaptive and period is not None else None
        )
        return Cases(covariates, self.folds[rows], periods)

    def _with(self, cases: Cases, values: Array) -> Cases:
        """Return the cases with one more covariate, given for each observation."""
        further = 1.0 * values[self.in_play, None]
        return cases._replace(covariates=cases.covariates.with_numbers(further))

    @cached_property
    def _timed(self) -> Cases:
        if self.data.longest == 1:
            return self._seen
        return self._with(self._seen, self.per_observation(self.data.times, 1))

    @cached_property
    def cases(self) -> Cases:
        """The observations in play, with any clock that ends episodes, and their own level."""
        known = self._timed if self.ends_by_clock else self._seen
        return (
            known if self.levels is None else self._with(known, self.per_observation(self.levels))
        )

    def at_steps(self, cases: Cases) -> Cases:
        return cases.take(np.cumsum(self.in_play)[self.data.state] - 1)

    @cached_property
    def levels(self) -> Array | None:
        """Each step's episode's mean residual, if episodes differ by more than chance.

        A person's unrecorded level would otherwise pass for a lasting effect of their recent
        rewards. As a covariate (Mundlak, 1978) it holds that level fixed.
        """
        data = self.data
        early_ends = data.terminated[data.times < data.longest - 1].any()
        if len(data) < _LEVEL_STEPS * data.episodes or early_ends:
            return None
        model, cases = (
            self._plain_outcomes,
            self.at_steps(self._timed if self.ends_by_clock else self._seen),
        )
        residuals = self.centred_rewards - model.means(cases) - model.effects(cases, data.actions)
        residuals /= (unit := np.abs(self.centred_rewards).max() or 1)
        lengths, spare = np.bincount(data.episode), len(data) - data.episodes
        levels = (np.bincount(data.episode, residuals) / lengths)[data.episode]
        within = np.sum((residuals - levels) ** 2) / spare
        between = np.sum((levels - levels.mean()) ** 2) / max(data.episodes - 1, 1)
        material = (between - within) / lengths.mean() > _LEAST_SHARE * np.var(data.rewards / unit)
        clear = material and fdtrc(data.episodes - 1, spare, between / max(within, 1e-300)) < 0.001
        return levels if clear else None

    def _outcomes_on(self, cases: Cases) -> Outcomes:
        known = self.at_steps(cases), self.data.actions, self.centred_rewards, self.units
        return Outcomes(*known, self.stream("outcomes"))

    @cached_property
    def _plain_outcomes(self) -> Outcomes:
        return self._outcomes_on(self._timed if self.ends_by_clock else self._seen)

    @cached_property
    def outcomes(self) -> Outcomes:
        """The model of the centred rewards."""
        return self._plain_outcomes if self.levels is None else self._outcomes_on(self.cases)

    @cached_property
    def mean_rewards(self) -> Array:
        """For each observation, the expected centred reward under the logging policy."""
        return self.spread(self.outcomes.means(self.cases))

    def expected_rewards(self, actions: Array) -> Array:
        """Return, for each observation and its action, the expected centred reward."""
        effects = self.outcomes.effects(self.cases, actions[self.in_play])
        return self.mean_rewards + self.spread(effects)

    @cached_property
    def reward_errors(self) -> Array:
        """Each step's reward, less what was expected of its situation and action."""
        expected = self.expected_rewards(self.per_observation(self.data.actions))
        return self.centred_rewards - expected[self.data.state]

    def residuals(self, targets: Array) -> Array:
        """Return what a cross-fitted regression on the situation leaves of each step's target."""
        cases = self.at_steps(self.cases)
        model = CrossFitted(cases, targets[:, None], self.units, self.stream("regression"))
        return targets - model(cases)[:, 0]

    @cached_property
    def logging_policy(self) -> Propensities:
        data = self.data
        known = self.at_steps(self._timed), data.actions, data.allowed()[data.state], self.units
        return Propensities(*known, self.stream("propensities"))

    @cached_property
    def propensities(self) -> Array:
        """For each observation, the estimated chance that the log takes each action."""
        return self.spread(self.logging_policy(self._timed, self.data.allowed()[self.in_play]))

    @cached_property
    def least_propensities(self) -> Array:
        """For each action. One that is rare everywhere has a small chance that is no noise."""
        counts = np.bincount(self.data.actions, minlength=len(self.data.schema.actions))
        return np.minimum(LEAST_PROPENSITY, counts.clip(1) / len(self.data) / 2)

    @cached_property
    def probabilities(self) -> Array:
        """The chance of each step's own action: as logged, or else estimated."""
        data = self.data
        if data.probabilities is not None:
            return data.probabilities
        least = self.least_propensities[data.actions]
        return self.propensities[data.state, data.actions].clip(least)

    @cached_property
    def chances_of_staying(self) -> Array:
        """The chance that each step's record goes on, given its situation, action and reward."""
        data, chances = self.data, np.ones(len(self.data))
        if self.censored.any():
            at_risk = ~data.terminated
            cases = self.at_steps(self._seen)
            common = np.argsort(-np.bincount(data.actions), kind="stable")[:_MANY]
            told = np.column_stack([data.rewards, data.actions[:, None] == common])
            cases = cases._replace(covariates=cases.covariates.with_numbers(told)).take(at_risk)
            either, left = np.ones((at_risk.sum(), 2), bool), 1 * self.censored[at_risk]
            model = Propensities(cases, left, either, self.units[at_risk], self.stream("leaving"))
            chances[at_risk] = model(cases, either)[:, 0]
        return chances

    @cached_property
    def staying(self) -> Array:
        """Inverse probability of censoring weights (Robins and Rotnitzky, 1992)."""
        return ~self.censored / self.chances_of_staying.clip(LEAST_PROPENSITY)

    @property
    def covariates(self) -> Covariates:
        return self.cases.covariates


@kernel
def _accumulate(sums: Array, discounts: Array) -> None:
    for step in range(len(sums) - 2, -1, -1):
        sums[step] += discounts[step] * sums[step + 1]
