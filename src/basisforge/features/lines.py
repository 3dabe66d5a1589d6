"""The lines of a decision list as features: each is on where all of its tests hold."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from basisforge.features.rows import NONE, SparseRows
from basisforge.features.sparse import SparseActor, sparse_rows
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema

Operator = Literal["<", ">=", "in", "is missing"]
OPERATORS: tuple[Operator, ...] = ("<", ">=", "in", "is missing")
_BELOW, _FROM, _AMONG, _MISSING = range(4)


class Test(NamedTuple):
    """A test of `column`, or of `column + times * plus`. A missing value fails all but the last."""

    column: int
    operator: Operator
    values: tuple[float, ...] = ()  # the cut, or the labels' codes
    plus: int = NONE
    times: float = 0.0


class Line(NamedTuple):
    tests: tuple[Test, ...]
    action: int


def size_of(lines: Sequence[Line]) -> int:
    """Count each threshold, coefficient and label, and each line without a test but the last."""
    size = -1
    for tests, _ in lines:
        size += not tests
        for test in tests:
            size += (len(test.values) or 1) + (test.plus != NONE)
    return size


def in_single_precision(test: Test) -> tuple[float, float]:
    """Return what a test's cut becomes in single precision, and the cut as it is written.

    A cell of just that value stands for the cut: 0.7 there is 0.69999999, and passes `x >= 0.7`.
    """
    if test.operator not in ("<", ">=") or test.plus != NONE or not abs(test.values[0]) < 2**23:
        return math.nan, math.nan
    written = min(test.values[0], math.nextafter(test.values[0], -math.inf), key=_digits)
    return (
        (float(np.float32(written)), written)
        if written % 1 and _digits(written) < 8
        else (math.nan,) * 2
    )


def _digits(number: float) -> int:
    return len(repr(abs(number)).partition("e")[0].replace(".", "").strip("0"))


@compiled_methods
class Lines(NamedTuple):
    """A row of each array for each value of each test, in order."""

    places: Array  # (rows, 5): the line, the test, its operator, its column, and `plus`
    numbers: Array  # (rows, 4): the value, `times`, and the pair from `in_single_precision`
    lines: int

    @classmethod
    def of(cls, lines: Sequence[Sequence[Test]]) -> "Lines":
        tests = [(line, test) for line, own in enumerate(lines) for test in own]
        rows = [
            (
                line,
                number,
                OPERATORS.index(test.operator),
                test.column,
                test.plus,
                value,
                test.times,
                *in_single_precision(test),
            )
            for number, (line, test) in enumerate(tests)
            for value in test.values or (0.0,)
        ]
        table = np.array(rows, float).reshape(-1, 9)
        return cls(table[:, :5].astype(np.int64), table[:, 5:].copy(), len(lines))

    def tests(self) -> list[tuple[Test, ...]]:
        """Return each line's tests: the inverse of `of`."""
        lines: list[list[Test]] = [[] for _ in range(self.lines)]
        rows = zip(self.places.tolist(), self.numbers[:, :2].tolist(), strict=True)
        for (line, _, operator, column, plus), group in itertools.groupby(rows, lambda row: row[0]):
            values, times = zip(*(numbers for _, numbers in group), strict=True)
            cuts = () if operator == _MISSING else values
            lines[line].append(Test(column, OPERATORS[operator], cuts, plus, times[0]))
        return list(map(tuple, lines))

    @property
    def k(self) -> int:
        return self.lines

    @property
    def learned(self) -> int:
        return size_of([Line(tests, 0) for tests in self.tests()])

    def rows(self, observations: Observations) -> SparseRows:
        return sparse_rows(self, observations, self.lines)

    def actor(self, weights: Array) -> SparseActor:
        return SparseActor(self, weights, np.empty(self.lines, np.int32))

    def names(self, schema: Schema) -> list[str]:
        return [f"line {number + 1}" for number in range(self.lines)]

    @kernel
    def fill(self, observation: Array, slots: Array) -> None:
        places, numbers, holds = self.places, self.numbers, False
        for line in range(len(slots)):
            slots[line] = line
        for row in range(len(places)):
            operator, cell, cut = places[row, 2], observation[places[row, 3]], numbers[row, 0]
            cell = numbers[row, 3] if cell == numbers[row, 2] else cell
            if places[row, 4] != NONE:
                cell += numbers[row, 1] * observation[places[row, 4]]
            holds |= (operator == _BELOW) & (cell < cut) | (operator == _FROM) & (cell >= cut)
            holds |= (operator == _AMONG) & (cell == cut) | (operator == _MISSING) & (cell != cell)
            if row + 1 == len(places) or places[row + 1, 1] != places[row, 1]:
                if not holds:
                    slots[places[row, 0]] = NONE
                holds = False
