"""Scoring a card by a table of what each action is worth in each of some situations."""

from functools import cache
from typing import Any

import numpy as np

from basisforge.features.lines import Line, Test
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.learners.card.cuts import MOST_CUTS, Axis
from basisforge.learners.card.situations import Situations

Draft = tuple[Line, ...]  # the last has no test
_MOST_SWEPT = 48  # actions. A blind edit may bring in any other.


class Worth:
    """Equal situations are held once, with their worths summed."""

    def __init__(self, situations: Situations, worths: Array) -> None:
        self._cuts, self._situations, legal = situations.cuts, situations, situations.legal
        self._by_action = np.array([np.bincount(situations.group, each) for each in worths.T])
        self._last = self._by_action[legal.argmax(axis=1), np.arange(len(legal))]
        # No line gains more over one action for all than its own does wherever that is better.
        single = self._by_action.sum(axis=1).argmax()
        bounds = ((self._by_action - self._by_action[single]).clip(0) * legal.T).sum(axis=1)
        bounds[single] = np.inf
        self._swept = np.sort(np.argsort(-bounds, kind="stable")[:_MOST_SWEPT])
        self._worths, self._legal = (
            np.ascontiguousarray(each[:, self._swept]) for each in (self._by_action.T, legal)
        )
        self.sweep = cache(self._sweep)

    def __call__(self, draft: Draft) -> float:
        return float(self._earned(draft).sum())

    def _sweep(
        self,
        before: tuple[Line, ...],
        tests: tuple[Test, ...],
        after: Draft,
        axes: tuple[Axis, ...],
        cost: float,
    ) -> Line | None:
        """Return the best line with these tests and one more, to stand between other lines.

        One pass sums, for each bin of each axis and each action, what the line would gain there.
        `cost` is the price of each label.
        """
        reached = self._situations.all_hold(tests)
        for line in before:
            reached &= ~self._situations.decided_by(line)
        bins = np.array([self._situations.bins(axis) for axis in axes])
        sums = np.zeros((len(axes), MOST_CUTS + 3, len(self._swept)))
        _add_by_bin(bins, reached, self._worths, self._legal, self._earned(after), sums)
        # Bin 0 is for a missing value, and bin 1 for a label that no test may name.
        below = sums[:, 2:].cumsum(axis=1)
        options = np.stack([below, below[:, -1:] - below], axis=1)
        best: tuple[float, Test | None, int] = (-np.inf, None, 0)
        for axis, own, sides in zip(axes, sums, options, strict=True):
            for gain, test, action in self._best_tests(axis, own, sides, cost):
                if gain > best[0]:
                    best = gain, test, action
        return best[1] and Line((*tests, best[1]), int(self._swept[best[2]]))

    def _best_tests(
        self, axis: Axis, sums: Array, sides: Array, cost: float
    ) -> list[tuple[float, Test, Any]]:
        found: list[tuple[float, Test, Any]] = []
        if axis.plus == NONE and axis.column in self._cuts.gaps:
            found.append((sums[0].max(), Test(axis.column, "is missing"), sums[0].argmax()))
        if self._cuts.is_labelled(axis):
            labels = sums[2 : 2 + len(self._cuts.schema.columns[axis.column].labels)]
            if len(labels):
                totals = np.maximum(
                    (labels - cost).clip(0).sum(axis=0) + cost * (labels > cost).any(axis=0),
                    labels.max(axis=0),
                )
                own: Array = labels[:, action := totals.argmax()]
                codes = np.union1d(np.flatnonzero(own > cost), own.argmax())
                found.append(
                    (totals[action], Test(axis.column, "in", tuple(map(float, codes))), action)
                )
        elif len(cuts := self._cuts[axis]):
            sides = sides[:, : len(cuts)]
            side, place, action = np.unravel_index(sides.argmax(), sides.shape)
            test = Test(
                axis.column, ">=" if side else "<", (float(cuts[place]),), axis.plus, axis.times
            )
            found.append((sides[side, place, action] - cost * (axis.plus != NONE), test, action))
        return found

    def _earned(self, lines: Draft) -> Array:
        earned = self._last
        for line in reversed(lines):
            decided = self._situations.decided_by(line)
            earned = np.where(decided, self._by_action[line.action], earned)
        return earned


@kernel
def _add_by_bin(
    bins: Array, reached: Array, worths: Array, legal: Array, others: Array, sums: Array
) -> None:
    for row in range(len(reached)):
        if reached[row]:
            for axis in range(len(bins)):
                own = sums[axis, bins[axis, row]]
                for action in range(len(own)):
                    own[action] += (worths[row, action] - others[row]) * legal[row, action]
