"""Model-free Monte Carlo (Fonteneau, Murphy, Wehenkel and Ernst, 2010)."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from basisforge.features.bases import table_inputs
from basisforge.features.layers import apply_layer
from basisforge.foundation.arrays import Array
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions

_NEIGHBOURS, _MOST_EPISODES = 16, 200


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
        self._places: list[list[Array]] = []  # for each action, its steps from each distinct point
        self._trees = []
        for action in range(len(data.schema.actions)):
            steps = rng.permutation(np.flatnonzero(data.actions == action))
            points, group = np.unique(self._points[data.state[steps]], axis=0, return_inverse=True)
            ordered = steps[group.argsort(kind="stable")]
            self._places.append(np.split(ordered, np.bincount(group).cumsum())[:-1])
            self._trees.append(KDTree(points))
        count = np.clip(data.episodes // (2 * len(self._trees)), 5, _MOST_EPISODES)
        self._starts = data.state[rng.permutation(data.first_steps)[:count]]

    def __call__(self, policy: Policy) -> Array:
        return self.rebuild(policy).values

    def rebuild(self, policy: Policy) -> Stitched:
        data, values, jumps = self._data, np.zeros(len(self._starts)), []
        choices, used = policy.choose(data.observations, data.legal), Counter[tuple[int, int]]()
        for episode, state in enumerate(self._starts):
            for t in range(self._horizon):
                if not (places := self._places[action := choices[state]]):
                    jumps.append(np.inf)
                    break
                count = range(1, min(_NEIGHBOURS, len(places)) + 1)
                near = list(
                    zip(*self._trees[action].query(self._points[state], count), strict=True)
                )
                # When every near step is spent, the nearest are used again.
                jump, place = next(
                    ((d, p) for d, p in near if used[action, p] < len(places[p])), near[0]
                )
                step = places[place][used[action, place] % len(places[place])]
                used[action, place] += 1
                values[episode] += self._gamma**t * data.rewards[step]
                state = data.state[step] + 1
                jumps.append(jump)
                if data.terminated[step]:
                    break
        return Stitched(values, float(np.mean(np.equal(jumps, 0))))
