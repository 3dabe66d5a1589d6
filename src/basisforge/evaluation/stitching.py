"""Model-free Monte Carlo (Fonteneau, Murphy, Wehenkel and Ernst, 2010)."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from basisforge.features.bases import table_inputs
from basisforge.features.layers import apply_layer
from basisforge.foundation.arrays import Array
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions

_NEIGHBOURS, _MOST_EPISODES = 64, 200


class Stitched(NamedTuple):
    values: Array  # for each rebuilt episode
    exact: float  # the share of its steps that needed no jump


class Stitching:
    """Rebuilds episodes from logged steps: each the nearest unused one with the right action."""

    def __init__(
        self, data: Transitions, gamma: float, horizon: int, rng: np.random.Generator
    ) -> None:
        self._data, self._gamma, self._horizon = data, gamma, horizon
        self._points = apply_layer(table_inputs(data), data.observations[:])
        self._steps = [
            rng.permutation(np.flatnonzero(data.actions == a))
            for a in range(len(data.schema.actions))
        ]
        self._trees = [KDTree(self._points[data.state[steps]]) for steps in self._steps]
        count = np.clip(data.episodes // (2 * len(self._steps)), 5, _MOST_EPISODES)
        self._starts = data.state[rng.permutation(data.first_steps)[:count]]

    def __call__(self, policy: Policy) -> Array:
        return self.rebuild(policy).values

    def rebuild(self, policy: Policy) -> Stitched:
        data, values, jumps = self._data, np.zeros(len(self._starts)), []
        choices, used = policy.choose(data.observations, data.legal), np.zeros(len(data), bool)
        for episode, state in enumerate(self._starts):
            for t in range(self._horizon):
                steps = self._steps[choices[state]]
                if not len(steps):
                    jumps.append(np.inf)
                    break
                near = range(1, min(_NEIGHBOURS, len(steps)) + 1)
                distances, places = self._trees[choices[state]].query(self._points[state], near)
                # When every near step is spent, the nearest is used again.
                best = used[steps[places]].argmin()
                step = steps[places[best]]
                used[step], state = True, data.state[step] + 1
                values[episode] += self._gamma**t * data.rewards[step]
                jumps.append(distances[best])
                if data.terminated[step]:
                    break
        return Stitched(values, float(np.mean(np.equal(jumps, 0))))
