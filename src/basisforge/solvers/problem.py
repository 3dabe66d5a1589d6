"""Transitions as the solvers take them: batches of feature rows and the steps between them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from basisforge.features.rows import NONE, Rows
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.errors import InputError
from basisforge.foundation.grouping import distinct_rows
from basisforge.policy.greedy import TIE
from basisforge.solvers.outer_products import Pairs, add_products
from basisforge.transitions.data import Transitions

_MOST_GRAM_ENTRIES = 100_000_000


class Steps(NamedTuple):
    """One entry for each distinct step."""

    state: Array  # a row of the features
    next_state: Array  # a row of the next features
    actions: Array
    next_actions: Array  # int16: what the log did next, or NONE
    rewards: Array
    continues: Array  # false only after a true end, not at a time limit
    counts: Array  # how many logged steps this one stands for

    @classmethod
    def of(cls, transitions: Transitions) -> "Steps":
        actions = transitions.actions
        following = np.where(transitions.continued, np.roll(actions, -1), NONE).astype(np.int16)
        ends = transitions.state, transitions.next_state
        rest = transitions.rewards, ~transitions.terminated, np.ones(len(transitions))
        return cls(*ends, actions, following, *rest)

    def merged(self, group: Array) -> "Steps":
        """Return the steps between groups of observations, with equal steps counted once."""
        moved = self._replace(state=group[self.state], next_state=group[self.next_state])
        first, same = distinct_rows(*moved[:4], moved.continues)
        counts = np.bincount(same, self.counts)
        rewards = np.bincount(same, self.counts * self.rewards) / counts
        # Fitted Q sums a run of steps from one row and action at once.
        order = np.lexsort((moved.actions[first], moved.state[first]))
        kept = Steps(*(field[first[order]] for field in moved))
        return kept._replace(rewards=rewards[order], counts=counts[order])

    def logged_or_lowest(self, next_allowed: Array) -> Array:
        """Return each step's logged next action or, where it has none, the lowest allowed."""
        _fill_with_lowest(self.next_state, next_allowed, actions := self.next_actions.copy())
        return actions


class Batch(NamedTuple):
    rows: Rows
    next_rows: Rows
    next_allowed: Array  # (next rows, actions)
    steps: Steps

    def add_gram(self, out: Array) -> None:
        """Add each action's Gram matrix to an (actions, k, 1, k) array."""
        steps, first = self.steps, np.zeros(len(self.steps.state), np.int16)
        rows, blocks = (steps.state, steps.state), (steps.actions, first, first + NONE)
        pairs = Pairs(np.arange(len(first)), *rows, 1.0, steps.counts, *blocks)
        add_products(self.rows, self.rows, pairs, out)

    def by_row(self, targets: Array) -> Array:
        """Return the (rows, actions) sums of the steps' targets."""
        steps, count, actions = self.steps, self.rows.shape[0], self.next_allowed.shape[1]
        cells = steps.state * actions + steps.actions
        return np.bincount(cells, steps.counts * targets, count * actions).reshape(count, actions)

    def project(self, targets: Array) -> Array:
        """Return the (actions, k) sum of each step's features times its target."""
        _project(self, targets, sums := np.zeros((self.next_allowed.shape[1], self.rows.shape[1])))
        return sums


@kernel
def _fill_with_lowest(next_state: Array, allowed: Array, actions: Array) -> None:
    for i in range(len(actions)):
        if actions[i] == NONE:
            lowest = 0
            while lowest < allowed.shape[1] - 1 and not allowed[next_state[i], lowest]:
                lowest += 1
            actions[i] = lowest


@kernel
def _project(batch: Batch, targets: Array, sums: Array) -> None:
    steps = batch.steps
    for i in range(len(targets)):
        if targets[i] != 0:
            batch.rows.add(steps.state[i], steps.actions[i], steps.counts[i] * targets[i], sums)


class Problem(NamedTuple):
    """Everything that a solver needs. `batches` is read once for each iteration."""

    batches: Iterable[Batch]
    actions: int
    gamma: float
    penalty: Array  # (k, k), added to each action's Gram matrix; (k,) for fitted Q on a table
    tolerance: float
    bounds: tuple[float, float] = (-np.inf, np.inf)  # of any discounted return
    subspace: Array | None = None  # (actions * k, size): orthonormal columns that span the weights
    # With this, each action's weights are a part common to all actions plus a part of its own.
    # `penalty` then weighs on the own parts and this on the common one, which all steps inform.
    common_penalty: Array | None = None

    def grams(self) -> Array:
        """Return each action's penalised (k, k) Gram matrix."""
        k = len(self.penalty)
        if self.actions * k * k > _MOST_GRAM_ENTRIES:
            raise InputError(
                f"{k:,} features for each of {self.actions} actions are past the limit: actions "
                f"times features squared may be {_MOST_GRAM_ENTRIES:,}. Use fewer of either."
            )
        grams = np.zeros((self.actions, k, 1, k))
        for batch in self.batches:
            batch.add_gram(grams)
        return grams[:, :, 0] + self.penalty


class Solution(NamedTuple):
    weights: Array  # (actions, k)
    converged: bool
    iterations: int


def greedy_targets(
    values: Array, allowed: Array, steps: Steps, gamma: float, bounds: tuple[float, float]
) -> Array:
    """Return each step's reward and its discounted best next value, clipped to the bounds."""
    future = values.max(axis=1, where=allowed, initial=-np.inf).clip(*bounds)
    return steps.rewards + gamma * np.where(steps.continues, future[steps.next_state], 0)


def tie_tolerance(rewards: Array) -> float:
    return TIE * float(np.abs(rewards).max())


def return_bounds(transitions: Transitions, gamma: float) -> tuple[float, float]:
    """Return the range of a discounted return made of the rewards seen along and at the end."""
    along, last = transitions.rewards_by_ending()
    if gamma < 1:
        # A return is a weighted mean of going on for ever and of the last reward.
        extremes = np.concatenate([along / (1 - gamma), last])
        return float(extremes.min()), float(extremes.max())
    longest, last = transitions.longest, last if len(last) else np.zeros(1)
    low, high = longest * along.min(initial=0), longest * along.max(initial=0)
    return float(low + last.min()), float(high + last.max())
