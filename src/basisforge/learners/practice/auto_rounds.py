"""How `auto` spends a budget: a teacher that improves as it collects, a card, and a last race."""

import time
from dataclasses import replace
from random import Random

import numpy as np

from basisforge.features.indicators import Indicators
from basisforge.features.primitives import MAX_FEATURES
from basisforge.foundation.arrays import Array
from basisforge.foundation.grouping import distinct_rows
from basisforge.learners.card.from_rollouts import card_from_rollouts
from basisforge.learners.card.teaching import Found, regrets
from basisforge.learners.choice.comparison import Comparison, by_model
from basisforge.learners.choice.scorers import Scorers
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.solvers.count_model import CountModel
from basisforge.solvers.neural_fitted_q import GROWING, UPDATES_A_CACHE, NeuralFittedQ
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_UPDATES_A_STEP, _UPDATES = 0.75, (10_000, 150_000)  # the least and the most
_FIRST, _LAST = 0.05, 0.1  # of the updates, before the first round and after the last
_KEPT_AT = (0.6, 0.75, 0.9)  # the shares of the updates at which a policy is kept for the race
_RECENT = 3_000  # steps


class Teacher:
    """A table where observations repeat, and else a network."""

    def __init__(
        self, gamma: float, steps: float, rng: np.random.Generator, deadline: float
    ) -> None:
        self._gamma, self._rng, self._deadline = gamma, rng, deadline
        self._caches = int(np.clip(_UPDATES_A_STEP * steps, *_UPDATES)) // UPDATES_A_CACHE
        self._network: NeuralFittedQ | None = None
        self._fitted, self._kept = 0, list[LinearPolicy]()

    def behaviour(self, sample: Transitions, done: float) -> LinearPolicy | None:
        if self._network is None and _repeats(sample):
            return None  # the explorer plans in the same table
        return self._trained(sample, _FIRST + done * (1 - _FIRST - _LAST))

    def candidates(self, sample: Transitions) -> list[LinearPolicy]:
        """Return the dense policies that are worth a try, the likeliest first."""
        if self._network is None and _repeats(sample):
            return [_Table(sample, self._gamma).optimum]
        return [self._trained(sample, 1), *reversed(self._kept)]

    def _trained(self, sample: Transitions, share: float) -> LinearPolicy:
        network = self._network = self._network or NeuralFittedQ(
            sample, self._gamma, GROWING, self._rng
        )
        while self._fitted < share * self._caches and time.perf_counter() < self._deadline:
            network.improve(sample, self._fitted / self._caches)
            self._fitted += 1
            if self._fitted in (int(each * self._caches) for each in _KEPT_AT):
                self._kept.append(network.policy())
        return network.policy()


def _repeats(sample: Transitions) -> bool:
    return len(distinct_rows(sample.observations[:])[0]) < min(MAX_FEATURES, len(sample) / 3)


class _Table:
    """The count model, in which an action that was never tried is the worst."""

    def __init__(self, sample: Transitions, gamma: float) -> None:
        self._training = training = Training(sample, gamma)
        self._features = features = Indicators.of(sample)
        cells = features.rows(sample.observations).slots[:, 0].astype(np.int64)
        self._starts, steps = cells[sample.state[sample.first_steps]], training.steps.merged(cells)
        legal = np.ones((features.k, len(sample.schema.actions)), bool)
        legal[cells[sample.state]] = sample.allowed()[sample.state]
        pairs = steps.state * legal.shape[1] + steps.actions
        self._model = CountModel(
            legal, pairs, steps.next_state, steps.rewards, gamma * steps.continues, steps.counts
        )
        self._seen = np.where(np.isinf(features.states), np.nan, features.states)

    @property
    def optimum(self) -> LinearPolicy:
        values = self._model.action_values(self._training.bounds[0], 3 * self._training.reach)
        policy = self._training.policy(self._features, np.ascontiguousarray(values.T))
        return replace(policy, method="table")

    def __call__(self, policy: Policy) -> Array:
        choices = np.append(policy.choose(self._seen, self._model.legal[:-1]), 0)
        worst, sweeps = self._training.bounds[0], self._training.reach
        values = self._model.action_values(worst, sweeps, choices=choices)
        return np.full(2, values[self._starts, choices[self._starts]].mean())


def screened_card(
    teacher: LinearPolicy, sample: Transitions, max_size: int, seed: int, deadline: float
) -> Found:
    """Search for a card with no simulator step: in a model of the sample, or else by imitation."""
    rng = np.random.default_rng(seed)
    if teacher.method == "table":
        training, table = Training(sample, teacher.gamma), _Table(sample, teacher.gamma)
        comparison = Comparison(training, training, Scorers(table, table, table), "table")
    elif modelled := by_model(Training(sample, 1.0), rng, exact=True):
        comparison = modelled._replace(simulated=True)
    else:
        comparison = _by_regret(teacher, sample)
    return card_from_rollouts(teacher, comparison, max_size, Random(seed), 1, deadline)


def _by_regret(teacher: LinearPolicy, sample: Transitions) -> Comparison:
    """A policy loses the sum of its actions' regrets (Kakade and Langford, 2002)."""
    recent = sample.select(slice(max(len(sample) - 3 * _RECENT, 0), None))
    steps = slice(None, None, len(recent) // _RECENT + 1)
    seen, legal = recent.observations[recent.state[steps]], recent.allowed()[recent.state[steps]]
    losses, length = regrets(teacher, seen, legal)[0], len(recent) / recent.episodes
    level = recent.returns(teacher.gamma).mean() - length * losses.mean()

    def score(policy: Policy) -> Array:
        return level + length * losses[np.arange(len(seen)), policy.choose(seen, legal)]

    training = Training(recent, teacher.gamma)
    return Comparison(training, training, Scorers(score, score, score), "regret")
