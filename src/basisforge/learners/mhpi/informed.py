"""Suggested rules: conjunctions that hold where the current values are most in error."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from basisforge.features.logical import AND, Node, make_rule
from basisforge.foundation.arrays import Array
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.learners.mhpi.graph import Representation

_MOST_PRIMITIVES = 200


class PairTable(NamedTuple):
    """A distribution over the conjunctions of two primitives."""

    primitives: Sequence[Node]
    places: dict[Node, int]
    cumulative: Array  # over the flattened (primitives, primitives) table

    def draw(self, rng: Random) -> Node:
        cell = int(self.cumulative.searchsorted(rng.random() * self.cumulative[-1], "right"))
        left, right = divmod(cell, len(self.primitives))
        return make_rule(AND, self.primitives[left], self.primitives[right])

    def probability(self, rule: Node) -> float:
        _, operator, left, right = rule
        if operator != AND or left not in self.places or right not in self.places:
            return 0.0
        cell = self.places[left] * len(self.primitives) + self.places[right]
        return float((self.cumulative[cell] - self.cumulative[cell - 1]) / self.cumulative[-1])


def error_suggestions(
    candidates: Candidates, primitives: Sequence[Node]
) -> "ErrorSuggestions | None":
    """Return None where no two primitives lie in different columns."""
    if len(primitives) > _MOST_PRIMITIVES:
        errors = candidates.td_errors(Representation())
        sums, counts = map(candidates.batch.by_row, (errors, np.ones(len(errors))))
        truths = (_truth(candidates, [node])[:, 0] for node in primitives)
        gains = [((truth @ sums) ** 2 / (truth @ counts + 1)).sum() for truth in truths]
        primitives = [primitives[i] for i in sorted(np.argsort(gains)[-_MOST_PRIMITIVES:])]
    several = len({node[1] for node in primitives}) > 1
    return ErrorSuggestions(candidates, primitives) if several else None


def _truth(candidates: Candidates, primitives: Sequence[Node]) -> Array:
    _, columns, first, last = np.array(primitives).T
    slots = candidates.slots[:, columns]
    return ((first <= slots) & (slots <= last)).astype(np.float32)


class ErrorSuggestions:
    """Weighs a pair by how much of the squared TD error it could remove as a feature.

    The weights depend on the state alone, which is what lets a Hastings factor correct for them.
    """

    def __init__(self, candidates: Candidates, primitives: Sequence[Node]) -> None:
        self._candidates, self._primitives = candidates, primitives
        self._places = {node: place for place, node in enumerate(primitives)}
        self._truth, columns = _truth(candidates, primitives), np.array(primitives)[:, 1]
        self._counts = self._pair_sums(np.ones(len(candidates.batch.steps.state))) + 1
        self._distinct = np.triu(columns[:, None] != columns)
        self._table = lru_cache(64)(self._build)

    def __call__(self, state: Representation) -> PairTable:
        return self._table(self._candidates.effective(state))

    def _build(self, state: Representation) -> PairTable:
        errors = self._candidates.td_errors(state)
        errors /= np.abs(errors).max() or 1
        gain = (self._pair_sums(errors) ** 2 / self._counts).sum(axis=0, dtype=np.float64)
        gain *= self._distinct
        chances = (gain / (gain.max() or 1)) ** 2 + 1e-12 * self._distinct
        return PairTable(self._primitives, self._places, np.cumsum(chances))

    def _pair_sums(self, targets: Array) -> Array:
        """Return, for each action and pair, the sum of the targets where both primitives hold."""
        sums = self._candidates.batch.by_row(targets).T.astype(np.float32)
        parts = ((self._truth[row != 0], row[row != 0]) for row in sums)
        return np.array([(truth.T * weights) @ truth for truth, weights in parts])
