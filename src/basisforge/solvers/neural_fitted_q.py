"""Neural fitted Q iteration (Riedmiller, 2005). The network's last layer is linear.

Targets are Peng's Q(λ) returns, cached for runs of steps (Daley and Amato, 2019), with double
Q-learning's choice of the next action and advantage learning's wider gaps (Bellemare and others,
2016). The constants were chosen on CartPole, MountainCar, Acrobot and LunarLander together.
"""

from typing import NamedTuple

import numpy as np

from basisforge.features.bases import table_inputs
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Rectifiers, apply_layer
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.network import Network
from basisforge.transitions.data import Transitions

_RATE, _BATCH, UPDATES_A_CACHE = 1e-3, 128, 100
_RUNS, _RUN = 100, 100  # in a cache; steps


class Targets(NamedTuple):
    """By default those of plain fitted Q iteration, from all steps alike."""

    traces: tuple[float, float] = (0.0, 0.0)  # λ at the start and at the end
    gap: float = 0.0  # α of advantage learning
    recency: int = 1  # a run starts at the latest of so many uniform draws


GROWING = Targets((0.8, 0.3), 0.5, 3)  # for a sample whose latest steps are the policy's own


class NeuralFittedQ:
    def __init__(
        self, sample: Transitions, gamma: float, targets: Targets, rng: np.random.Generator
    ) -> None:
        self._targets = targets
        self._schema, self._gamma, self._rng = sample.schema, gamma, rng
        self._inputs = table_inputs(sample)
        # Ten steps' rewards make one unit, at which the loss turns from square to linear.
        self._unit = 10 * float(np.abs(sample.rewards).mean()) or 1.0
        self._unit = max(self._unit, float(np.abs(sample.rewards).max()) / 10)
        self._network = Network(self._inputs.width, len(sample.schema.actions), rng)

    def improve(self, sample: Transitions, done: float) -> None:
        """Fit one cache of targets. The rate falls as the share that is `done` grows."""
        steps = np.arange(len(sample))
        if len(sample) > _RUNS * _RUN:
            starts = (len(sample) - _RUN + 1) * self._rng.random(_RUNS) ** (
                1 / self._targets.recency
            )
            steps = (starts.astype(int)[:, None] + np.arange(_RUN)).ravel()
        states, actions, network = sample.state[steps], sample.actions[steps], self._network
        rows, places = np.unique_inverse(np.r_[states, states + 1])
        before, after = np.split(places, 2)
        inputs = apply_layer(self._inputs, sample.observations[rows]).astype(np.float32)
        legal = True if sample.legal is None else sample.legal[rows]
        values = network.values(inputs, network.averaged)
        choices = np.where(legal, network.values(inputs, network.weights), -np.inf).argmax(axis=1)
        following = values[after, choices[after]]
        targets = (sample.rewards[steps] / self._unit).astype(np.float32)
        discounts = self._gamma * ~sample.terminated[steps]
        traces = np.interp(done, (0, 1), self._targets.traces) * (np.diff(states, append=-1) == 1)
        _add_returns(targets, discounts, following, traces)
        best = np.where(legal, values, values.min()).max(axis=1)
        targets += self._targets.gap * (values[before, actions] - best[before])
        rate = _RATE * min(1, 2.2 * (1 - done) + 0.05)
        for batch in self._rng.integers(len(steps), size=(UPDATES_A_CACHE, _BATCH)):
            network.update(inputs[before[batch]], actions[batch], targets[batch], rate)

    def policy(self) -> LinearPolicy:
        first, second, bias, last, last_bias = (
            each.astype(float) for each in self._network.averaged
        )
        layer = Rectifiers(np.ascontiguousarray(second.T), bias)
        features = DenseFeatures(self._inputs, np.ascontiguousarray(first.T)[None], layer)
        weights = (self._unit * np.vstack([last_bias, last]) @ self._network.head).T.copy()
        return LinearPolicy(self._schema, features, weights, self._gamma, 0.0, method="network")


@kernel
def _add_returns(rewards: Array, discounts: Array, following: Array, traces: Array) -> None:
    for step in range(len(rewards) - 1, -1, -1):
        later = following[step]
        if traces[step]:
            later += traces[step] * (rewards[step + 1] - later)
        rewards[step] += discounts[step] * later
