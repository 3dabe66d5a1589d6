"""Model-free Monte Carlo (Fonteneau, Murphy, Wehenkel and Ernst, 2010)."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from basisforge.estimation.estimator import Estimator
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.features.bases import table_inputs
from basisforge.features.layers import apply_layer
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import inlined, kernel
from basisforge.foundation.grouping import distinct_rows
from basisforge.policy.protocol import Policy

_NEIGHBOURS, _MOST_EPISODES = 16, 200


class _Stock(NamedTuple):
    """The logged steps, in a pile for each action and distinct point."""

    tops: Array  # (piles + 1,) where each begins, in the two arrays below
    rewards: Array
    successors: Array  # observations, or NONE after a true end
    points: Array  # each observation's
    entries: Array  # (points, actions): a row of `near`, or 0 if none was looked up yet
    near: Array  # (entries, neighbours): piles, nearest first, and NONE past the last


class _Walk(NamedTuple):
    states: Array  # each episode's observation, or NONE once it has ended
    values: Array
    used: Array  # how many steps each pile has given


class Stitching(Estimator):
    """Rebuilds episodes from logged steps: each the nearest unused one with the right action.

    The episodes advance together, so that their neighbours are looked up together, and only once.
    """

    def __init__(self, nuisances: Nuisances) -> None:
        self._nuisances, rng = nuisances, nuisances.stream("stitching")
        data = nuisances.data
        self._gamma, self._horizon = nuisances.gamma, nuisances.horizon
        inputs = apply_layer(table_inputs(data), data.observations[:])
        actions = len(data.schema.actions)
        first, points = distinct_rows(inputs)
        self._places, origins = inputs[first], points[data.state]
        keys = data.actions * len(first) + origins
        order = np.lexsort((rng.random(len(data)), keys))
        piles, tops = np.unique(keys[order], return_index=True)
        self._first_piles = piles.searchsorted(np.arange(actions + 1) * len(first))
        own_piles = np.split(piles % len(first), self._first_piles[1:-1])
        self._trees = [KDTree(self._places[own]) for own in own_piles]
        self._stock = _Stock(
            np.append(tops, len(data)),
            data.rewards[order],
            np.where(data.terminated, NONE, data.next_state)[order],
            points,
            np.zeros((len(first), actions), np.int32),
            np.empty((1, _NEIGHBOURS), np.int32),
        )
        self._looked_up = 1
        count = np.clip(data.episodes // (2 * actions), 5, _MOST_EPISODES)
        self._starts = data.state[rng.permutation(data.first_steps)[:count]]

    def __call__(self, policy: Policy) -> Array:
        choices = self._nuisances.choices(policy)
        t = 0
        used = np.zeros(len(self._stock.tops), np.int64)
        walk = _Walk(self._starts.copy(), np.zeros(len(self._starts)), used)
        while (t := _advance(self._stock, choices, walk, self._gamma, t, self._horizon)) != NONE:
            going = walk.states[walk.states != NONE]
            self._look_up(self._stock.points[going], choices[going])
        return walk.values

    def _look_up(self, points: Array, actions: Array) -> None:
        if self._looked_up + len(points) > len(near := self._stock.near):
            longer = np.resize(near, (2 * len(near) + len(points), _NEIGHBOURS))
            self._stock = self._stock._replace(near=longer)
        new = self._stock.entries[points, actions] == 0
        for action in np.unique(actions[new]):
            own, tree = points[new & (actions == action)], self._trees[action]
            rows = self._looked_up + np.arange(len(own))
            found = tree.query(self._places[own], _NEIGHBOURS)[1]
            self._stock.near[rows] = np.where(
                found < tree.n, found + self._first_piles[action], NONE
            )
            self._stock.entries[own, action] = rows
            self._looked_up += len(own)


@kernel
def _advance(
    stock: _Stock, choices: Array, walk: _Walk, gamma: float, start: int, horizon: int
) -> int:
    """Step every episode. Return the time at which one lacks its neighbours, or NONE at the end."""
    for t in range(start, horizon):
        for state in walk.states:
            if state != NONE and stock.entries[stock.points[state], choices[state]] == 0:
                return t
        discount = gamma**t
        for episode, state in enumerate(walk.states):
            if state != NONE:
                near = stock.near[stock.entries[stock.points[state], choices[state]]]
                if near[0] == NONE:  # the log never took this action
                    walk.states[episode] = NONE
                    continue
                step = _take(stock.tops, near, walk.used)
                walk.values[episode] += discount * stock.rewards[step]
                walk.states[episode] = stock.successors[step]
    return NONE


@inlined
def _take(tops: Array, near: Array, used: Array) -> int:
    """Return a step of the nearest pile that has one left. If none has, the nearest starts over."""
    pile = near[0]
    for other in near:
        if other != NONE and used[other] < tops[other + 1] - tops[other]:
            pile = other
            break
    used[pile] += 1
    return tops[pile] + (used[pile] - 1) % (tops[pile + 1] - tops[pile])
