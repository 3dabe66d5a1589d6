"""Scoring a card by a table of what each action is worth in each of some situations."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from basisforge.features.lines import Line, Lines, Test
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.grouping import distinct_rows
from basisforge.learners.card.cuts import MOST_CUTS, Axis, Cuts

Draft = tuple[Line, ...]  # the last has no test
_CACHED_NUMBERS = 30_000_000


class Worth:
    """Equal situations are held once, with their worths summed."""

    def __init__(self, cuts: Cuts, observations: Array, legal: Array, worths: Array) -> None:
        used = [axis.column for axis in cuts.columns]
        first, group = distinct_rows(observations[:, used], legal)
        self._cuts, self._legal = cuts, np.asfortranarray(legal[first])
        self._seen = np.asfortranarray(observations[first])
        self._worths = np.column_stack([np.bincount(group, each) for each in worths.T])
        self._by_action = np.ascontiguousarray(self._worths.T)
        self._last = self._worths[np.arange(len(first)), self._legal.argmax(axis=1)]
        remembering = lru_cache(max(_CACHED_NUMBERS // len(first), 64))
        self._holds, self._bins = remembering(self._truth), remembering(self._binned)

    def __call__(self, draft: Draft) -> float:
        return float(self._earned(draft).sum())

    def sweep(
        self,
        before: Sequence[Line],
        tests: Sequence[Test],
        after: Sequence[Line],
        axes: Sequence[Axis],
        cost: float,
    ) -> Line | None:
        """Return the best line with these tests and one more, to stand between other lines.

        One pass sums, for each bin of each axis and each action, what the line would gain there.
        `cost` is the price of each label.
        """
        reached = self._all(tests)
        for line in before:
            reached = reached & ~self._decides(line)
        rows, others = np.flatnonzero(reached), self._earned(after)
        sums = np.zeros((len(axes), MOST_CUTS + 3, self._worths.shape[1]))
        gains = (self._worths[rows] - others[rows, None]) * self._legal[rows]
        for axis, own in zip(axes, sums, strict=True):
            _add_by_bin(self._bins(axis), rows, gains, own)
        # Bin 0 is for a missing value, and bin 1 for a label that no test may name.
        below = sums[:, 2:].cumsum(axis=1)
        options = np.stack([below, below[:, -1:] - below], axis=1)
        best: tuple[float, Test | None, int] = (-np.inf, None, 0)
        for axis, own, sides in zip(axes, sums, options, strict=True):
            for gain, test, action in self._best_tests(axis, own, sides, cost):
                if gain > best[0]:
                    best = gain, test, action
        return best[1] and Line((*tests, best[1]), int(best[2]))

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

    def _earned(self, lines: Sequence[Line]) -> Array:
        earned = self._last
        for line in reversed(lines):
            earned = np.where(self._decides(line), self._by_action[line.action], earned)
        return earned

    def _decides(self, line: Line) -> Array:
        return self._all(line.tests) & self._legal[:, line.action]

    def _all(self, tests: Sequence[Test]) -> Array:
        holds = np.ones(len(self._seen), bool)
        for test in tests:
            holds &= self._holds(test)
        return holds

    def _truth(self, test: Test) -> Array:
        """The card's own kernel says where a test holds, on only the values that it looks at."""
        values = Axis.of(test).values(self._seen)[:, None]
        return Lines.of([[Test(0, test.operator, test.values)]]).rows(values).slots[:, 0] != NONE

    def _binned(self, axis: Axis) -> Array:
        values = axis.values(self._seen)
        if self._cuts.is_labelled(axis):
            bins = np.where(values <= MOST_CUTS, values + 2, 1)
        else:
            bins = self._cuts[axis].searchsorted(values, "right") + 2
        return np.where(np.isnan(values), 0, bins).astype(np.uint8)


@kernel
def _add_by_bin(bins: Array, rows: Array, gains: Array, sums: Array) -> None:
    for i in range(len(rows)):
        own = sums[bins[rows[i]]]
        for action in range(len(own)):
            own[action] += gains[i, action]
