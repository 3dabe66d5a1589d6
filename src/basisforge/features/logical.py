"""Binary features: one for each bucket or category of a column, and AND/OR rules over them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basisforge.features.rows import NONE, SparseRows
from basisforge.features.sparse import SparseActor, sparse_rows
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Column, Schema

AND, OR = 0, 1


class Condition(NamedTuple):
    """A primitive: the column's active feature lies from `first` to `last`."""

    depth: int  # always 0, so that conditions sort before rules
    column: int
    first: int
    last: int


class Rule(NamedTuple):
    """Two formulas joined by AND or OR, with left < right. Sorted rules follow their operands."""

    depth: int
    operator: int
    left: "Formula"
    right: "Formula"

    @property
    def operands(self) -> "tuple[Formula, Formula]":
        return self.left, self.right


Formula = Condition | Rule


def make_condition(column: int, first: int, last: int) -> Condition:
    return Condition(0, column, first, last)


def make_rule(operator: int, one: Formula, other: Formula) -> Rule:
    left, right = (one, other) if one < other else (other, one)
    return Rule(right.depth + 1, operator, left, right)


@compiled_methods
class LogicalFeatures(NamedTuple):
    """An observation fills one slot for each column and each rule, with a feature or NONE."""

    edges: Array  # (columns, most buckets + 1), padded with infinity
    first: Array  # (columns + 1,) each column's first feature; the last entry is the first rule's
    missing: Array  # (columns,) the feature for a missing value, or NONE
    rules: Array  # (rules, 7): the operator, then each operand's slot, first and last feature

    @property
    def k(self) -> int:
        return int(self.first[-1]) + len(self.rules)

    @property
    def learned(self) -> int:
        return len(self.rules)

    def buckets(self, column: int) -> range:
        """Return the features of a column, without the one for a missing value."""
        return range(self.first[column], self.first[column + 1] - (self.missing[column] != NONE))

    def with_rules(self, rules: Sequence[Rule]) -> "LogicalFeatures":
        """Return the same columns with these rules, each of which follows its operands."""
        columns, first = len(self.edges), int(self.first[-1])
        places = {rule: (columns + i, first + i, first + i) for i, rule in enumerate(rules)}

        def place(part: Formula) -> tuple[int, int, int]:
            return places[part] if isinstance(part, Rule) else (part.column, part.first, part.last)

        table = [(rule.operator, *place(rule.left), *place(rule.right)) for rule in rules]
        return self._replace(rules=np.array(table, np.int32).reshape(-1, 7))

    def graph(self) -> list[Rule]:
        """Return the rules: the inverse of `with_rules`."""
        rules: list[Rule] = []
        columns = len(self.edges)
        for operator, *operands in self.rules.tolist():
            left, right = (
                make_condition(slot, low, high) if slot < columns else rules[slot - columns]
                for slot, low, high in (operands[:3], operands[3:])
            )
            rules.append(make_rule(operator, left, right))
        return rules

    def rows(self, observations: Observations) -> SparseRows:
        return sparse_rows(self, observations, len(self.edges) + len(self.rules))

    def extend(self, columns: Array) -> SparseRows:
        """Add the rules' slots to rows that hold only the columns'."""
        slots = np.empty((len(columns), len(self.edges) + len(self.rules)), np.int32)
        _extend_rows(self, columns, slots)
        return SparseRows(slots, self.k)

    def actor(self, weights: Array) -> SparseActor:
        return SparseActor(self, weights, np.empty(len(self.edges) + len(self.rules), np.int32))

    def names(self, schema: Schema) -> list[str]:
        columns = np.repeat(range(len(self.edges)), np.diff(self.first)).tolist()
        primitives = [make_condition(column, f, f) for f, column in enumerate(columns)]
        formulas: list[Formula] = [*primitives, *self.graph()]
        return [self.formula(each, schema) for each in formulas]

    def formula(self, node: Formula, schema: Schema) -> str:
        """Return a feature in the user's words, such as `angle < 0 and (ward = icu or ...)`."""
        if isinstance(node, Condition):
            return self._condition(schema.columns[node.column], node.column, node.first, node.last)
        parts = [
            f"({self.formula(part, schema)})"
            if isinstance(part, Rule) and part.operator != node.operator
            else self.formula(part, schema)
            for part in node.operands
        ]
        return (" and " if node.operator == AND else " or ").join(parts)

    def _condition(self, column: Column, place: int, first: int, last: int) -> str:
        name, start = column.name, self.first[place]
        if first == self.missing[place]:
            return f"{name} is missing"
        if column.kind != "number":
            return f"{name} = {column.labels[first - start]}"
        low, high = self.edges[place, [first - start, last - start + 1]]
        if np.isinf(low) and np.isinf(high):
            return f"{name} is present"
        below = "<"
        if column.whole:
            low, high, below = np.ceil(low), np.ceil(high) - 1, "<="
            if low == high:
                return f"{name} = {_number(low)}"
        if np.isinf(high):
            return f"{name} >= {_number(low)}"
        return f"{'' if np.isinf(low) else f'{_number(low)} <= '}{name} {below} {_number(high)}"

    @kernel
    def fill(self, observation: Array, slots: Array) -> None:
        for column in range(len(self.edges)):
            value, passed = observation[column], 0
            for edge in range(self.edges.shape[1]):
                passed += self.edges[column, edge] <= value
            if value != value:
                slots[column] = self.missing[column]
            else:
                feature = self.first[column] + passed - 1
                end = self.first[column + 1] - (self.missing[column] != NONE)
                slots[column] = feature if passed and feature < end else NONE
        self.fill_rules(slots)

    @kernel
    def fill_rules(self, slots: Array) -> None:
        rules = self.rules
        for i in range(len(rules)):
            left, right = slots[rules[i, 1]], slots[rules[i, 4]]
            holding = (rules[i, 2] <= left) & (left <= rules[i, 3])
            holding += (rules[i, 5] <= right) & (right <= rules[i, 6])
            needed = 2 if rules[i, 0] == AND else 1
            slots[len(self.edges) + i] = self.first[-1] + i if holding >= needed else NONE


def _number(value: float) -> str:
    return f"{value + 0.0:.15g}"


@kernel
def _extend_rows(features: LogicalFeatures, columns: Array, slots: Array) -> None:
    for row in range(len(slots)):
        for column in range(columns.shape[1]):
            slots[row, column] = columns[row, column]
        features.fill_rules(slots[row])
