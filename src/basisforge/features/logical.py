"""Binary features: one for each bucket or category of a column, and AND/OR rules over them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from basisforge.features.rows import NONE, SparseRows
from basisforge.features.sparse import SparseActor, sparse_rows
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Column, Schema

AND, OR = 0, 1

# A primitive is (0, column, first, last): the column's active feature lies in that range.
# A rule is (depth, operator, left, right), with left < right. Sorted nodes follow their operands.
Node = tuple[int, int, Any, Any]


def make_rule(operator: int, one: Node, other: Node) -> Node:
    left, right = (one, other) if one < other else (other, one)
    return (right[0] + 1, operator, left, right)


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

    def with_rules(self, rules: Sequence[Node]) -> "LogicalFeatures":
        """Return the same columns with these rules, each of which follows its operands."""
        columns, first = len(self.edges), int(self.first[-1])
        place = {rule: (columns + i, first + i, first + i) for i, rule in enumerate(rules)}
        table = [(op, *place.get(a, a[1:]), *place.get(b, b[1:])) for _, op, a, b in rules]
        return LogicalFeatures(*self[:3], np.array(table, np.int32).reshape(-1, 7))

    def nodes(self) -> list[Node]:
        """Return the rules as nodes: the inverse of `with_rules`."""
        nodes: list[Node] = []
        for operator, *operands in self.rules.tolist():
            left, right = (
                (0, slot, low, high) if slot < len(self.edges) else nodes[slot - len(self.edges)]
                for slot, low, high in (operands[:3], operands[3:])
            )
            nodes.append(make_rule(operator, left, right))
        return nodes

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
        primitives = [(0, column, feature, feature) for feature, column in enumerate(columns)]
        return [self.formula(node, schema) for node in primitives + self.nodes()]

    def formula(self, node: Node, schema: Schema) -> str:
        """Return a feature in the user's words, such as `angle < 0 and (ward = icu or ...)`."""
        depth, operator, left, right = node
        if depth == 0:
            return self._condition(schema.columns[operator], *node[1:])
        parts = [
            f"({self.formula(part, schema)})"
            if part[0] and part[1] != operator
            else self.formula(part, schema)
            for part in (left, right)
        ]
        return (" and " if operator == AND else " or ").join(parts)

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
