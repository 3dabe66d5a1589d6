"""Scoring a card by a table of each action's advantage in each of some situations."""

from functools import cache
from typing import Any

import numpy as np

from basisforge.features.lines import Line, Test, size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.learners.cards.cuts import MOST_CUTS, Axis
from basisforge.learners.cards.situations import Situations

Rules = tuple[Line, ...]  # the last has no test
# These three are shares of the teacher's gain.
COST = 0.002  # for each number on a card
MARGIN = 0.02  # by which a larger policy must clearly lead
UNSUPPORTED = 20  # for an untried action, so that one in 1% of the rows costs a fifth of the gain
_MOST_SWEPT = 48  # actions. A blind edit may bring in any other.


class CardObjective:
    """A card's mean advantage. Equal situations are held once, with their advantages summed."""

    def __init__(self, situations: Situations, advantages: Array) -> None:
        self.cuts, self.situations, legal = situations.cuts, situations, situations.legal
        self.advantages = advantages
        sums = [np.bincount(situations.group, each) for each in advantages.T]
        self.by_action: Array = np.array(sums) / len(advantages)
        self._last = self.by_action[legal.argmax(axis=1), np.arange(len(legal))]
        # No line gains more over one action for all than its own does wherever that is better.
        single = self.by_action.sum(axis=1).argmax()
        bounds = ((self.by_action - self.by_action[single]).clip(0) * legal.T).sum(axis=1)
        bounds[single] = np.inf
        self._swept = np.sort(np.argsort(-bounds, kind="stable")[:_MOST_SWEPT])
        self._advantages, self._legal = (
            np.ascontiguousarray(each[:, self._swept]) for each in (self.by_action.T, legal)
        )
        self.sweep = cache(self._sweep)

    def __call__(self, rules: Rules) -> float:
        return float(self._earned(rules).sum())

    def best_actions(self) -> Array:
        return np.where(self.situations.legal, self.by_action.T, -np.inf).argmax(axis=1)

    def best_cut(self, action: int) -> Line | None:
        """Return the line of one cut in which an action gains most over the best of the others."""
        others = np.where(self.situations.legal.T, self.by_action, self.by_action.min())
        leads = self.by_action[action] - np.delete(others, action, axis=0).max(axis=0)
        best: tuple[float, Line | None] = 0.0, None
        for axis in map(Axis, self.cuts.numbers):
            sums = np.bincount(self.situations.bins(axis), leads, len(cuts := self.cuts[axis]) + 3)
            below = sums[2:].cumsum()
            for operator, gains in ("<", below[:-1]), (">=", below[-1] - below[:-1]):
                if gains.max() > best[0]:
                    test = Test(axis.column, operator, (float(cuts[gains.argmax()]),))  # type: ignore[arg-type]
                    best = gains.max(), Line((test,), action)
        return best[1]

    def with_fallbacks(self, rules: Rules, max_size: int, unchanged: bool) -> Rules:
        """Add `if legal` lines for the rows that no line decides.

        Each is of the least mean regret or, if the card is to act `unchanged`, the first legal.
        Such lines only spell out what it does anyway, so they are added only if all of them fit.
        """
        legal, rows = self.situations.legal.T, np.bincount(self.situations.group)
        regrets = legal * (self.by_action - self.by_action.max(0, where=legal, initial=-np.inf))
        whole = rules
        while (left := ~np.any([*map(self.situations.decided_by, whole)], axis=0)).any():
            if size_of(whole) >= max_size:
                return rules if unchanged else whole
            counts = legal @ (rows * left)
            means = np.where(counts > 0, regrets @ left / counts.clip(1), -np.inf)
            whole = (*whole, Line((), int((counts > 0 if unchanged else means).argmax())))
        return whole

    def _sweep(
        self,
        before: tuple[Line, ...],
        tests: tuple[Test, ...],
        after: Rules,
        axes: tuple[Axis, ...],
    ) -> Line | None:
        """Return the best line with these tests and one more, to stand between other lines.

        One pass sums, for each bin of each axis and each action, what the line would gain there.
        """
        reached = self.situations.all_hold(tests)
        for line in before:
            reached &= ~self.situations.decided_by(line)
        bins = np.array([self.situations.bins(axis) for axis in axes])
        sums = np.zeros((len(axes), MOST_CUTS + 3, len(self._swept)))
        _add_by_bin(bins, reached, self._advantages, self._legal, self._earned(after), sums)
        # Bin 0 is for a missing value, and bin 1 for a label that no test may name.
        below = sums[:, 2:].cumsum(axis=1)
        options = np.stack([below, below[:, -1:] - below], axis=1)
        best: tuple[float, Test | None, int] = (-np.inf, None, 0)
        for axis, own, sides in zip(axes, sums, options, strict=True):
            for gain, test, action in self._best_tests(axis, own, sides):
                if gain > best[0]:
                    best = gain, test, action
        return best[1] and Line((*tests, best[1]), int(self._swept[best[2]]))

    def _best_tests(self, axis: Axis, sums: Array, sides: Array) -> list[tuple[float, Test, Any]]:
        found: list[tuple[float, Test, Any]] = []
        if not axis.terms and axis.column in self.cuts.gaps:
            found.append((sums[0].max(), Test(axis.column, "is missing"), sums[0].argmax()))
        if self.cuts.is_labelled(axis):
            labels = sums[2 : 2 + len(self.cuts.schema.columns[axis.column].labels)]
            if len(labels):
                totals = np.maximum(
                    (labels - COST).clip(0).sum(axis=0) + COST * (labels > COST).any(axis=0),
                    labels.max(axis=0),
                )
                own: Array = labels[:, action := totals.argmax()]
                codes = np.union1d(np.flatnonzero(own > COST), own.argmax())
                found.append(
                    (totals[action], Test(axis.column, "in", tuple(map(float, codes))), action)
                )
        elif len(cuts := self.cuts[axis]):
            sides = sides[:, : len(cuts)]
            side, place, action = np.unravel_index(sides.argmax(), sides.shape)
            test = Test(axis.column, ">=" if side else "<", (float(cuts[place]),), axis.terms)
            found.append((sides[side, place, action] - COST * len(axis.terms[1:]), test, action))
        return found

    def _earned(self, lines: Rules) -> Array:
        earned = self._last
        for line in reversed(lines):
            decided = self.situations.decided_by(line)
            earned = np.where(decided, self.by_action[line.action], earned)
        return earned


@kernel
def _add_by_bin(
    bins: Array, reached: Array, advantages: Array, legal: Array, others: Array, sums: Array
) -> None:
    for row in range(len(reached)):
        if reached[row]:
            for axis in range(len(bins)):
                own = sums[axis, bins[axis, row]]
                for action in range(len(own)):
                    own[action] += (advantages[row, action] - others[row]) * legal[row, action]
