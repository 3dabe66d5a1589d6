"""A behaviour that goes where it has not been, and then toward reward.

It plans in a count model, with a bonus for what it has seldom tried: MBIE-EB (Strehl and Littman,
2008). Numbers are put in cells over the range seen so far. Until a reward or an end has shown
itself, an action is held for as long as its cell is, which carries a slow system further.
"""

import sys

import numpy as np

from basisforge.domains.simulator import TERMINATED, Dynamics
from basisforge.foundation.arrays import Array
from basisforge.solvers.count_model import CountModel
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Schema

_GAMMA, _SWEEPS, _PLANS = 0.99, 30, 200
_STEPS_A_CELL, _LONGEST_HOLD = 100, 10
_PILOT = 0.05  # of the steps, which are random and show the first range
_NOVEL = 0.95  # of the steps. Images that are new so often leave nothing to count.
_WIDER = 1.3  # a range that has grown so much gets new cells


def are_only_costs(rewards: Array, actions: Array) -> bool:
    """Say whether each reward follows from its action alone."""
    np.put(usual := np.zeros(actions.max() + 1), actions, rewards)
    return bool(np.allclose(rewards, usual[actions], rtol=1e-6, atol=0))


class Explorer:
    """Stands between a recording and the dynamics, to see each step. It is the actor as well."""

    def __init__(self, dynamics: Dynamics, schema: Schema, steps: int) -> None:
        self._dynamics, self._actions = dynamics, len(schema.actions)
        self._numbers = np.flatnonzero([c.kind == "number" and not c.whole for c in schema.columns])
        self._bins = max(2.0, (steps / _STEPS_A_CELL) ** (1 / max(len(self._numbers), 1)))
        self._between_plans = max(steps // _PLANS, 10)
        self._next_plan = self._pilot = max(int(_PILOT * steps), 10)
        self._steps, self._longest_hold = 0, 1
        self._images, self._lost = bool(schema.image), False
        self._seen = np.full((2, len(self._numbers)), [[np.inf], [-np.inf]])  # the range
        self._low, self._width = np.zeros((2, len(self._numbers)))
        # A hold is an action from one state until the next choice: its ends, and its own numbers.
        self._ends: list[tuple[tuple[Array, Array], tuple[Array, Array]]] = []
        self._holds: list[tuple[int, int, int, float, float]] = []
        self._cells: dict[int, int] = {}
        self._legal: list[Array] = []
        self._values: list[Array] = []
        self._untried, self._bonus = 0.0, 1.0
        self._mask = np.ones(self._actions, bool)
        self._open: tuple[tuple[Array, Array], int, float, int] | None = None

    def recall(self, sample: Transitions) -> None:
        """Go on from the steps of an earlier sample."""
        seen, legal = sample.observations, sample.allowed()
        rows = zip(sample.state, sample.actions, sample.rewards, sample.terminated, strict=True)
        for state, action, reward, ended in rows:
            before, after = ((seen[row], legal[row]) for row in (state, state + 1))
            self._close(before, int(action), float(reward), _GAMMA * (not ended), after)
        self._steps, self._next_plan, self._pilot = len(sample), 0, 0

    def reset(self, state: Array, seed: int) -> None:
        self._open = None
        self._dynamics.reset(state, seed)

    def legal(self, state: Array, mask: Array) -> None:
        self._dynamics.legal(state, mask)
        self._mask = mask.copy()

    def values(self, observation: Array, out: Array) -> None:
        if self._open is not None:
            out[:] = np.arange(self._actions) == self._open[1]
            return
        if self._steps >= self._next_plan:
            self._plan()
        if self._lost:
            out[:] = 0
            return
        out[:] = self._values[self._cell(observation, self._mask)] * (self._steps >= self._pilot)

    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        if self._lost:
            return self._dynamics.step(state, action, chance)
        here = state.copy(), self._mask
        if self._open is not None and self._open[1] != action:
            start, held, paid, length = self._open
            self._close(start, held, paid, _GAMMA**length, here)
            self._open = None
        start, _, paid, length = self._open or (here, action, 0.0, 0)
        reward, ending = self._dynamics.step(state, action, chance)
        self._dynamics.legal(state, mask := np.empty(self._actions, bool))
        self._steps, paid, length = self._steps + 1, paid + _GAMMA**length * reward, length + 1
        self._open = start, action, paid, length
        if ending or length >= self._longest_hold or self._key(state) != self._key(start[0]):
            discount = _GAMMA**length * (ending != TERMINATED)
            self._close(start, action, paid, discount, (state.copy(), mask))
            self._open = None
        return reward, ending

    def _close(
        self,
        before: tuple[Array, Array],
        action: int,
        reward: float,
        discount: float,
        after: tuple[Array, Array],
    ) -> None:
        """Count a hold, and move its value halfway at once, since the next plan may be far off."""
        cell, following = self._cell(*before), self._cell(*after)
        self._holds.append((cell, action, following, reward, discount))
        if len(self._numbers):
            self._ends.append((before, after))
            self._seen[0] = np.fmin(self._seen[0], after[0][self._numbers])
            self._seen[1] = np.fmax(self._seen[1], after[0][self._numbers])
        values, best = self._values[cell], self._values[following][after[1]].max(initial=-np.inf)
        target = reward + (discount * best if np.isfinite(best) else 0)
        values[action] += (target - values[action]) / 2

    def _key(self, state: Array) -> int:
        if len(self._numbers):
            state, widths = state.copy(), np.where(self._width > 0, self._width, np.inf)
            state[self._numbers] = np.floor((state[self._numbers] - self._low) / widths) + 0.0
        return hash(state.tobytes())

    def _cell(self, state: Array, legal: Array) -> int:
        cell = self._cells.setdefault(self._key(state), len(self._cells))
        if cell == len(self._values):
            self._values.append(np.full(self._actions, self._untried))
            self._legal.append(legal)
        return cell

    def _plan(self) -> None:
        if self._images and len(self._cells) > _NOVEL * self._steps:
            self._lost, self._next_plan = True, sys.maxsize
            return
        if (widths := np.ptp(self._seen, axis=0) / self._bins).size:
            if (widths > _WIDER * self._width).any():
                self._cut_anew(widths)
        cells, actions, following, rewards, discounts = np.array(self._holds).T
        lengths = np.where(discounts > 0, (1 - discounts) / (1 - _GAMMA), 1)
        silent = discounts.all() and are_only_costs(rewards / lengths, actions.astype(int))
        if self._next_plan == self._pilot and len(self._numbers):
            self._longest_hold = _LONGEST_HOLD if silent else 1
        if silent:  # or it would learn to keep still
            rewards = lengths * np.mean(rewards / lengths)
        each_step = (rewards / lengths)[discounts > 0]
        sizes = np.abs(rewards / lengths)[rewards != 0]
        self._bonus = float(np.median(sizes)) if len(sizes) else 1.0
        usual = max(np.median(each_step) if len(each_step) else 0, 0)
        untried = (usual + self._bonus) / (1 - _GAMMA) + max(rewards.max(), 0)
        pairs = (cells * self._actions + actions).astype(np.int64)
        model = CountModel(
            np.array(self._legal),
            pairs,
            following.astype(np.int64),
            rewards,
            discounts,
            0 * rewards + 1,
        )
        start = np.array(self._values) + untried - self._untried
        self._values = list(model.action_values(untried, _SWEEPS, self._bonus, start))
        self._untried = untried
        # A plan costs time in proportion to the steps so far, so plans grow rarer with them.
        self._next_plan = self._steps + max(self._between_plans, self._steps // _PLANS)

    def _cut_anew(self, widths: Array) -> None:
        self._low, self._width = self._seen[0].copy(), widths
        self._cells, self._legal, self._values = {}, [], []
        self._holds = [
            (self._cell(*before), action, self._cell(*after), reward, discount)
            for (before, after), (_, action, _, reward, discount) in zip(
                self._ends, self._holds, strict=True
            )
        ]
