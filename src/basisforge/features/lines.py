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


MOST_TERMS = 4  # of a sum

Terms = tuple[tuple[int, float], ...]  # each column, and its coefficient


class Test(NamedTuple):
    """A test of a column, or of a sum that begins with it. A blank fails all but `is missing`."""

    column: int
    operator: Operator
    values: tuple[float, ...] = ()  # the cut, or the labels' codes
    terms: Terms = ()  # of a sum

    @property
    def summed(self) -> Terms:
        return self.terms or ((self.column, 1.0),)


class Line(NamedTuple):
    tests: tuple[Test, ...]
    action: int


def size_of(lines: Sequence[Line]) -> int:
    """Count each threshold, coefficient and label, and each line without a test but the last."""
    size = -1
    for tests, _ in lines:
        size += not tests
        for test in tests:
            size += len(test.terms) or len(test.values) or 1
    return size


def in_single_precision(test: Test) -> tuple[float, float]:
    """Return what a test's cut becomes in single precision, and the cut as it is written.

    A cell of just that value stands for the cut: 0.7 there is 0.69999999, and passes `x >= 0.7`.
    """
    if test.operator not in ("<", ">=") or test.terms or not abs(test.values[0]) < 2**23:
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

    places: Array  # (rows, 7): the line, the test, its operator, and its columns, or NONE
    numbers: Array  # (rows, 3): the value, and the pair from `in_single_precision`
    lines: int
    times: Array  # (rows, 4): each column's coefficient

    @classmethod
    def of(cls, lines: Sequence[Sequence[Test]]) -> "Lines":
        places, numbers, times = [], [], []
        tests = [(line, test) for line, own in enumerate(lines) for test in own]
        for number, (line, test) in enumerate(tests):
            padded = (*test.summed, *[(NONE, 0.0)] * MOST_TERMS)[:MOST_TERMS]
            for value in test.values or (0.0,):
                places.append(
                    [line, number, OPERATORS.index(test.operator), *(c for c, _ in padded)]
                )
                numbers.append([value, *in_single_precision(test)])
                times.append([each for _, each in padded])
        return cls(
            np.array(places, np.int64).reshape(-1, 3 + MOST_TERMS),
            np.array(numbers, float).reshape(-1, 3),
            len(lines),
            np.array(times, float).reshape(-1, MOST_TERMS),
        )

    def tests(self) -> list[tuple[Test, ...]]:
        """Return each line's tests: the inverse of `of`."""
        lines: list[list[Test]] = [[] for _ in range(self.lines)]
        times = self.times
        if times is None:  # format version 2 had a second column's coefficient after the value
            times = np.column_stack([np.ones(len(self.numbers)), self.numbers[:, 1]])
        rows = zip(self.places.tolist(), times.tolist(), self.numbers[:, 0].tolist(), strict=True)
        for (place, factors), group in itertools.groupby(rows, lambda row: row[:2]):
            line, _, operator, *columns = place
            terms = tuple(term for term in zip(columns, factors, strict=True) if term[0] != NONE)
            values = () if operator == _MISSING else tuple(row[2] for row in group)
            is_sum = terms != ((columns[0], 1.0),)
            lines[line].append(Test(columns[0], OPERATORS[operator], values, terms * is_sum))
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
            cell = (numbers[row, 2] if cell == numbers[row, 1] else cell) * self.times[row, 0]
            for term in range(1, MOST_TERMS):
                if places[row, 3 + term] == NONE:
                    break
                cell += self.times[row, term] * observation[places[row, 3 + term]]
            holds |= (operator == _BELOW) & (cell < cut) | (operator == _FROM) & (cell >= cut)
            holds |= (operator == _AMONG) & (cell == cut) | (operator == _MISSING) & (cell != cell)
            if row + 1 == len(places) or places[row + 1, 1] != places[row, 1]:
                if not holds:
                    slots[places[row, 0]] = NONE
                holds = False
