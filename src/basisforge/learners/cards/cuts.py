"""The tests that a card may use: round cuts within the log's range, labels, and a few sums."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from basisforge.estimation.screening import input_scores, standardised
from basisforge.features.bases import table_inputs
from basisforge.features.layers import apply_layer
from basisforge.features.lines import Operator, Terms, Test
from basisforge.features.primitives import sampled_observations
from basisforge.foundation.arrays import Array
from basisforge.foundation.rounding import shortest_between
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Schema

MOST_CUTS = 100
_FEW = 25  # values. A column with no more is cut between each two.
_MOST_COLUMNS = 24  # that a card chooses among, which is three for each of its numbers
_MOST_SUMMED = 6  # columns, whose pairs are swept
_MOST_ROWS = 20_000  # for a column's quantiles
_MOST_SCREENED = 5_000  # rows, which rank the columns
_SLOPES = (0.25, 0.5, 1.0, 2.0, 4.0)  # in the columns' standard deviations


class Axis(NamedTuple):
    """What a test looks at: a column, or a sum that begins with it."""

    column: int
    terms: Terms = ()

    @classmethod
    def of(cls, test: Test) -> "Axis":
        return cls(test.column, test.terms)

    def values(self, observations: Array) -> Array:
        if not self.terms:
            return observations[:, self.column]
        return reduce(np.add, (times * observations[:, column] for column, times in self.terms))


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits - 1}e}")


class Cuts:
    """Where each axis may be cut, judging by the logged observations."""

    def __init__(self, schema: Schema, seen: Array, columns: Sequence[int]) -> None:
        """Only `columns` are used, and sums only of the first few."""
        self.schema, self._known = schema, dict[Axis, Array]()
        self._seen = seen if len(seen) <= _MOST_ROWS else seen[spaced(len(seen), _MOST_ROWS)]
        self.columns = [Axis(place) for place in columns]
        self.gaps = set(np.flatnonzero(np.isnan(seen).any(axis=0)).tolist())
        self.numbers = [
            place
            for place in columns
            if not self.is_labelled(Axis(place)) and len(self[Axis(place)]) > 1
        ]
        self._spreads = {place: _spread(self._present(Axis(place))) for place in self.numbers}
        pairs = itertools.combinations(self.numbers[:_MOST_SUMMED], 2)
        self.sums = [self._sums(*pair) for pair in pairs]

    @classmethod
    def for_targets(cls, data: Transitions, targets: Callable[[Array], Sequence[Array]]) -> "Cuts":
        """Return the cuts of the columns on which the `targets` of some steps depend most."""
        steps, inputs = spaced(len(data), _MOST_SCREENED), table_inputs(data)
        values = apply_layer(inputs, data.observations[data.state[steps]])
        strengths = input_scores(values, standardised(np.hstack(targets(steps))))[0]
        np.maximum.at(scores := np.zeros(data.schema.width), inputs.column[1:], strengths[1:])
        columns = np.argsort(-scores, kind="stable")[:_MOST_COLUMNS].tolist()
        return cls(data.schema, sampled_observations(data), columns)

    def is_labelled(self, axis: Axis) -> bool:
        return self.schema.columns[axis.column].kind != "number"

    def __getitem__(self, axis: Axis) -> Array:
        """Return an axis's cuts in order, each with logged values on both sides."""
        if axis not in self._known:
            values, given = self._present(axis), self.schema.columns[axis.column].cuts
            cuts = (
                np.array(given, float)
                if given is not None and not axis.terms
                else _round_cuts(values)
            )
            inside = (values.min(initial=np.inf) < cuts) & (cuts <= values.max(initial=-np.inf))
            self._known[axis] = cuts[inside][:: len(cuts) // (MOST_CUTS + 1) + 1]
        return self._known[axis]

    def rounder(self, test: Test) -> list[Test]:
        """Return the test with rounder numbers, the roundest first."""
        axis = Axis.of(test)
        if test.operator not in ("<", ">=") or self.schema.columns[axis.column].cuts is not None:
            return []
        values, (cut,) = self._present(axis), test.values
        places = -math.floor(math.log10(_spread(values)))
        cuts = (round(cut, each) + 0.0 for each in (places - 1, places, places + 1))
        found = [test._replace(values=(c,)) for c in cuts if values.min() < c <= values.max()]
        for place, (column, times) in enumerate(test.terms):
            before, after = test.terms[:place], test.terms[place + 1 :]
            rounded = ((column, significant(times, digits)) for digits in (1, 2))
            found += [test._replace(terms=(*before, term, *after)) for term in rounded]
        return [each for each in dict.fromkeys(found) if each != test]

    def is_tunable(self, test: Test) -> bool:
        """Say whether a small change of a test's numbers is a small change of the card."""
        column = self.schema.columns[test.column]
        amount = test.column in self.numbers and not column.whole and column.cuts is None
        return bool(test.terms) or (test.operator in ("<", ">=") and amount)

    def written(self, terms: Terms, operator: Operator, cut: float) -> Test:
        """Return a test of a sum with a first coefficient of 1, and no more digits than matter."""
        (column, first), *others = sorted(terms, key=lambda term: abs(term[1]))
        terms = (column, 1.0), *((c, significant(times / first, 3)) for c, times in sorted(others))
        operator = operator if first > 0 else "<" if operator == ">=" else ">="
        if not others and len(cuts := self[Axis(column)]) < _FEW:
            return Test(column, operator, (float(cuts[abs(cuts - cut / first).argmin()]),))
        spread = max(abs(times) * self._spreads[place] for place, times in terms)
        cut = round(cut / first, 3 - math.ceil(math.log10(spread))) + 0.0
        return Test(column, operator, (cut,), terms if others else ())

    def _present(self, axis: Axis) -> Array:
        values = np.sort(axis.values(self._seen))
        return values[: values.searchsorted(np.nan)]

    def _sums(self, one: int, other: int) -> list[Axis]:
        unit = self._spreads[one] / self._spreads[other]
        slopes = {significant(sign * slope * unit, 1) for slope in _SLOPES for sign in (-1, 1)}
        return [Axis(one, ((one, 1.0), (other, times))) for times in sorted(slopes)]


def _spread(values: Array) -> float:
    """Return the range of the middle 80%, which no outlier moves."""
    low, high = np.quantile(values, [0.1, 0.9])
    return float(high - low or np.ptp(values) or 1)


def _round_cuts(values: Array) -> Array:
    """Return quantiles, rounded to about a hundredth of the spread."""
    if len(distinct := np.unique(values)) < 2:
        return np.zeros(0)
    if len(distinct) <= _FEW and (np.diff(distinct) == 1).all():
        return distinct[1:]
    if len(distinct) <= _FEW:
        return np.array([shortest_between(*pair) for pair in itertools.pairwise(distinct.tolist())])
    places = 1 - math.floor(math.log10(_spread(values) / 2))
    places = places if (distinct % 1).any() else min(places, 0)
    marks = np.quantile(values, (np.arange(MOST_CUTS) + 0.5) / MOST_CUTS)
    return np.unique([round(mark, places) + 0.0 for mark in marks.tolist()])
