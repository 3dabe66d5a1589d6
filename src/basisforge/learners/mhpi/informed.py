"""Suggested rules: conjunctions that hold where the current values are most in error."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from basisforge.features.logical import AND, Condition, Formula, Rule, make_rule
from basisforge.foundation.arrays import Array
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.learners.mhpi.graph import Representation
from basisforge.learners.mhpi.relevance import PairGains, most_relevant, primitive_truth

_MOST_PRIMITIVES = 200


class PairTable(NamedTuple):
    """A distribution over the conjunctions of two primitives."""

    primitives: Sequence[Condition]
    places: dict[Formula, int]
    cumulative: Array  # over the flattened (primitives, primitives) table

    def draw(self, rng: Random) -> Rule:
        cell = int(self.cumulative.searchsorted(rng.random() * self.cumulative[-1], "right"))
        left, right = divmod(cell, len(self.primitives))
        return make_rule(AND, self.primitives[left], self.primitives[right])

    def probability(self, rule: Rule) -> float:
        _, operator, left, right = rule
        if operator != AND or left not in self.places or right not in self.places:
            return 0.0
        cell = self.places[left] * len(self.primitives) + self.places[right]
        return float((self.cumulative[cell] - self.cumulative[cell - 1]) / self.cumulative[-1])


def error_suggestions(
    candidates: Candidates, primitives: Sequence[Condition]
) -> "ErrorSuggestions | None":
    """Return None where no two primitives lie in different columns."""
    primitives = most_relevant(candidates, primitives, _MOST_PRIMITIVES)
    several = len({node.column for node in primitives}) > 1
    return ErrorSuggestions(candidates, primitives) if several else None


class ErrorSuggestions:
    """Weighs a pair by how much of the squared TD error it could remove as a feature.

    The weights depend on the state alone, which is what lets a Hastings factor correct for them.
    """

    def __init__(self, candidates: Candidates, primitives: Sequence[Condition]) -> None:
        self._candidates, self._primitives = candidates, primitives
        self._places: dict[Formula, int] = {node: place for place, node in enumerate(primitives)}
        self._gains = PairGains(candidates, primitive_truth(candidates, primitives))
        columns = np.array(primitives)[:, 1]
        self._distinct = np.triu(columns[:, None] != columns)
        self._table = lru_cache(64)(self._build)

    def __call__(self, state: Representation) -> PairTable:
        return self._table(self._candidates.effective(state))

    def _build(self, state: Representation) -> PairTable:
        gain = self._gains(state) * self._distinct
        chances = (gain / (gain.max() or 1)) ** 2 + 1e-12 * self._distinct
        return PairTable(self._primitives, self._places, np.cumsum(chances))
