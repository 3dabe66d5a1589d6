"""A dense policy that goes on improving from one round to the next."""

import math

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator
from basisforge.features.indicators import Indicators
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, share_of_time
from basisforge.foundation.grouping import distinct_rows
from basisforge.learners.choice.race import race
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts
from basisforge.solvers.count_model import CountModel
from basisforge.solvers.designs import suits_a_table
from basisforge.solvers.neural_fitted_q import GROWING, UPDATES_A_CACHE, NeuralFittedQ
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_UPDATES = 10_000, 150_000  # the least and the most
_UPDATES_A_STEP, _UPDATES_AN_IMAGE = 0.75, 0.4
_FIRST, _LAST = 0.05, 0.1  # of the updates, before the first round and after the last
_KEPT_AT = (0.6, 0.75, 0.9)  # the shares of the updates at which a policy is kept for the race
RACED = 2_000  # episodes, at most


class Teacher:
    """A table where observations repeat and no network is given, and else a network."""

    def __init__(
        self,
        gamma: float,
        steps: float,
        rng: np.random.Generator,
        network: NeuralFittedQ | None = None,
    ) -> None:
        self._gamma, self._rng, self._network = gamma, rng, network
        updates = steps * (_UPDATES_AN_IMAGE if network else _UPDATES_A_STEP)
        self._caches = int(np.clip(updates, *_UPDATES)) // UPDATES_A_CACHE
        self._fitted, self._kept = 0, list[LinearPolicy]()

    def behaviour(self, sample: Transitions, done: float) -> LinearPolicy | None:
        if self._network is None and _repeats(sample):
            return None  # the explorer plans in the same table
        return self._trained(sample, _FIRST + done * (1 - _FIRST - _LAST))

    def best(self, sample: Transitions, simulator: Simulator | None) -> LinearPolicy:
        """Finish learning. Half of the simulator's steps then settle among the last versions."""
        if self._network is None and _repeats(sample):
            return Table(sample, self._gamma).optimum
        with share_of_time(1 if simulator is None else 0.7):
            versions = [self._trained(sample, 1), *reversed(self._kept)]
        if simulator is None:
            return versions[0]
        return winner(versions, simulator.within(simulator.meter.left / 2), self._rng)

    def _trained(self, sample: Transitions, share: float) -> LinearPolicy:
        network = self._network = self._network or NeuralFittedQ(
            sample, self._gamma, GROWING, self._rng
        )
        for _ in in_time(range(self._fitted, math.ceil(share * self._caches))):
            network.improve(sample, self._fitted / self._caches)
            self._fitted += 1
            if self._fitted in (int(each * self._caches) for each in _KEPT_AT):
                self._kept.append(network.policy())
        return network.policy()


def _repeats(sample: Transitions) -> bool:
    return suits_a_table(len(distinct_rows(sample.observations[:])[0]), len(sample))


class Table:
    """The count model, in which an action that was never tried is the worst."""

    def __init__(self, sample: Transitions, gamma: float) -> None:
        self.training = training = Training(sample, gamma)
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
        values = self._model.action_values(self.training.bounds[0], 3 * self.training.reach)
        policy = self.training.policy(self._features, np.ascontiguousarray(values.T))
        return policy.with_record(method="table")

    def __call__(self, policy: Policy) -> Array:
        choices = np.append(policy.choose(self._seen, self._model.legal[:-1]), 0)
        worst, sweeps = self.training.bounds[0], self.training.reach
        values = self._model.action_values(worst, sweeps, choices=choices)
        return np.full(2, values[self._starts, choices[self._starts]].mean())


def winner(
    policies: list[LinearPolicy], simulator: Simulator, rng: np.random.Generator
) -> LinearPolicy:
    """Return the policy that wins a race, or of equal ones the first."""
    if len(policies) == 1:
        return policies[0]
    episodes = RACED if simulator.meter.is_limited else RACED // 20
    last = race(policies, Rollouts(simulator, policies[0].schema), episode_seeds(rng, episodes))
    return policies[max(last, key=lambda place: last[place].mean(), default=0)]
