"""Lines of a card that never decide, which are most likely slips."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from basisforge.features.lines import Terms, Test
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.policy.card import Card


class _Allowed(NamedTuple):
    """The values of one column, or of one sum, that pass some tests."""

    low: float = -math.inf
    high: float = math.inf
    labels: frozenset[float] | None = None
    present: bool = True
    missing: bool = True

    def narrowed(self, test: Test) -> "_Allowed":
        if test.operator == "is missing":
            return self._replace(present=False)
        own = self._replace(missing=False)
        if test.operator == "in":
            labels = frozenset(test.values)
            return own._replace(labels=labels if self.labels is None else labels & self.labels)
        if test.operator == "<":
            return own._replace(high=min(self.high, test.values[0]))
        return own._replace(low=max(self.low, test.values[0]))

    @property
    def is_empty(self) -> bool:
        return not (
            self.missing or (self.present and self.low < self.high and self.labels != frozenset())
        )


def _allowed(tests: Sequence[Test]) -> dict[Terms, _Allowed]:
    found: dict[Terms, _Allowed] = {}
    for test in tests:
        found[test.summed] = found.get(test.summed, _Allowed()).narrowed(test)
    return found


def name_idle_lines(card: Card, numbers: Sequence[int]) -> None:
    """Warn of each line whose tests contradict each other, or only repeat an earlier line's."""
    masked = bool(card.log and card.log.column_for("legal_actions"))
    for place, (tests, action) in enumerate(card.lines):
        own = _allowed(tests)
        if any(each.is_empty for each in own.values()):
            _warn(f"line {numbers[place]} can never decide: its tests contradict each other.")
            continue
        for number, earlier in zip(numbers, card.lines[:place], strict=False):
            same = earlier.action == action
            if (same or (earlier.tests and not masked)) and _allowed(tests + earlier.tests) == own:
                unless = "" if same else ", unless that line's action is not legal"
                _warn(f"line {numbers[place]} can never decide: line {number} comes first{unless}.")
                break


def name_unused_lines(card: Card, numbers: Sequence[int], observations: Array) -> None:
    """Warn of each line that holds in no row. A bare card has no lists to show a slip by."""
    holds = (card.features.rows(observations).slots != NONE).any(axis=0)
    for number, text, used in zip(numbers, card.rules, holds, strict=True):
        if not used and len(observations):
            _warn(f"line {number} of the card never holds in this table: {text}")


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
