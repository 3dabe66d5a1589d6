"""The distinct situations that a card's search looks at, and where each test holds among them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from basisforge.features.lines import Line, Lines, Test
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.grouping import distinct_rows
from basisforge.learners.cards.cuts import MOST_CUTS, Axis, Cuts

_CACHED_NUMBERS = 30_000_000


class Situations:
    def __init__(self, cuts: Cuts, observations: Array, legal: Array) -> None:
        used = [axis.column for axis in cuts.columns]
        first, self.group = distinct_rows(values := observations[:, used], legal)
        self.cuts, self.legal = cuts, np.asfortranarray(legal[first])
        self.seen = np.zeros((len(first), observations.shape[1]), order="F")
        self.seen[:, used] = values[first]
        remembering = lru_cache(max(_CACHED_NUMBERS // len(first), 64))
        self._holds, self.bins = remembering(self._truth), remembering(self._binned)

    def decided_by(self, line: Line) -> Array:
        return self.all_hold(line.tests) & self.legal[:, line.action]

    def all_hold(self, tests: Sequence[Test]) -> Array:
        holds = np.ones(len(self.seen), bool)
        for test in tests:
            holds &= self._holds(test)
        return holds

    def _truth(self, test: Test) -> Array:
        """The card's own kernel says where a test holds, on only the values that it looks at."""
        values = Axis.of(test).values(self.seen)[:, None]
        return Lines.of([[Test(0, test.operator, test.values)]]).rows(values).slots[:, 0] != NONE

    def _binned(self, axis: Axis) -> Array:
        values = axis.values(self.seen)
        if self.cuts.is_labelled(axis):
            bins = np.where(values <= MOST_CUTS, values + 2, 1)
        else:
            bins = np.full(len(values), 2, np.uint8)
            for cut in self.cuts[axis]:  # so few that this beats a binary search
                bins += values >= cut
        return np.where(np.isnan(values), 0, bins).astype(np.uint8)
