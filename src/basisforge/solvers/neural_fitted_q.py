"""Neural fitted Q iteration (Riedmiller, 2005). The network's last layer is linear.

Targets are Peng's Q(λ) returns, cached for runs of steps (Daley and Amato, 2019), with double
Q-learning's choice of the next action and advantage learning's wider gaps (Bellemare and others,
2016). The constants were chosen on CartPole, MountainCar, Acrobot and LunarLander together.
"""

from typing import NamedTuple

import numpy as np

from basisforge.features.bases import table_inputs
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Rectifiers, Stacked
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.network import Network
from basisforge.solvers.problem import return_bounds
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take

_RATE, _BATCH, UPDATES_A_CACHE = 1e-3, 128, 100
_BLOCK = 20_000  # observations
_RUNS, _RUN = 100, 100  # in a cache; steps


class Targets(NamedTuple):
    """By default those of plain fitted Q iteration, from all steps alike."""

    traces: tuple[float, float] = (0.0, 0.0)  # λ at the start and at the end
    gap: float = 0.0  # α of advantage learning
    recency: int = 1  # a run starts at the latest of so many uniform draws


GROWING = Targets((0.8, 0.3), 0.5, 3)  # for a sample whose latest steps are the policy's own


class NeuralFittedQ:
    """`inputs` are what the network sees: by default a table's own. A sample may only grow."""

    def __init__(
        self,
        sample: Transitions,
        gamma: float,
        targets: Targets,
        rng: np.random.Generator,
        inputs: DenseFeatures | None = None,
        codes: int = 0,
    ) -> None:
        self._schema, self._gamma, self._targets, self._rng = sample.schema, gamma, targets, rng
        self._inputs = inputs or DenseFeatures(table_inputs(sample))
        self._rows = np.zeros((0, self._inputs.k), np.float16 if codes else np.float32)
        self.has_codes = bool(codes)
        self._centre = np.zeros(self._inputs.k)
        if codes:
            self._centre = (
                self._inputs.rows(take(sample.observations, sample.state[:5000]))
                .dense()
                .mean(axis=0)
            )
        # Ten steps' rewards make one unit, at which the loss turns from square to linear.
        sizes = np.abs(sample.rewards)
        self._unit = float(max(10 * sizes.mean(), sizes.max() / 10)) or 1.0
        self._network = Network(self._inputs.k, len(sample.schema.actions), rng, codes)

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
        inputs = self._rows_of(sample)[rows].astype(np.float32)
        legal = True if sample.legal is None else sample.legal[rows]
        values = network.values(inputs, network.averaged)
        choices = np.where(legal, network.values(inputs, network.weights), -np.inf).argmax(axis=1)
        low, high = (end / self._unit for end in return_bounds(sample, self._gamma))
        following = values[after, choices[after]].clip(low, high)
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
        encoder, first, first_bias, second, bias, last, last_bias = (
            each.astype(float) for each in self._network.averaged
        )
        features = self._inputs
        if encoder.size:
            first_bias = first_bias - self._centre @ encoder @ first
            features = features.projected(encoder.T)
        layers = Stacked(
            Rectifiers(first.T.copy(), first_bias),
            Rectifiers(np.pad(second.T.copy(), ((0, 0), (1, 0))), bias),
        )
        weights = (self._unit * np.vstack([last_bias, last]) @ self._network.head).T.copy()
        features = features.followed_by(layers)
        return LinearPolicy(self._schema, features, weights, self._gamma, 0.0).with_record(
            method="network"
        )

    def _rows_of(self, sample: Transitions) -> Array:
        while (held := len(self._rows)) < len(sample.observations):
            new = self._inputs.rows(take(sample.observations, slice(held, held + _BLOCK))).dense()
            self._rows = np.vstack([self._rows, (new - self._centre).astype(self._rows.dtype)])
        return self._rows


@kernel
def _add_returns(rewards: Array, discounts: Array, following: Array, traces: Array) -> None:
    for step in range(len(rewards) - 1, -1, -1):
        later = following[step]
        if traces[step]:
            later += traces[step] * (rewards[step + 1] - later)
        rewards[step] += discounts[step] * later
