"""A card: a short ordered list of rules that is the whole policy."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from basisforge.features.lines import Line, Lines, Test, size_of
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, as_input_error, choices
from basisforge.foundation.settings import located
from basisforge.policy.card_text import WrittenLine, WrittenTest, line_texts
from basisforge.policy.linear import LinearPolicy
from basisforge.transitions.cells import cell_code, label_index
from basisforge.transitions.data import DEFAULT_GAMMA
from basisforge.transitions.frames import Observations
from basisforge.transitions.names import by_name, find_name
from basisforge.transitions.schema import Column, Label, Schema


@dataclass(frozen=True, repr=False)
class Card(LinearPolicy):
    """The first line that holds, and whose action is legal, decides.

    Past the last line it takes the first legal action in sorted order. It is a linear policy in
    which each line outweighs all later ones, so `act` and `save` are the same, and it prints as
    the text of `card.txt`.

    Example:
        >>> _ = open("card.txt", "w").write("if creatinine < 1.6: high\\notherwise: low")
        >>> card = basisforge.load_policy("card.txt")
        >>> card.act({"creatinine": 0.9}), card.act({"creatinine": None}), card.size
        ('high', 'low', 1)
    """

    # For a card from a text that knows no log: where each line stands in that text.
    line_numbers: Sequence[int] | None = None

    @classmethod
    def of(cls, schema: Schema, lines: Sequence[Line], gamma: float = DEFAULT_GAMMA) -> "Card":
        weights = np.zeros((len(schema.actions), len(lines)))
        weights[[line.action for line in lines], range(len(lines))] = 0.25 ** np.arange(len(lines))
        features = Lines.of([line.tests for line in lines])
        return cls(schema, features, weights, gamma, 0.0, method="card")

    @classmethod
    def written(cls, lines: Mapping[int, WrittenLine], schema: Schema | None = None) -> "Card":
        """Return the card for lines by their numbers, in a schema's terms or else in its own."""
        binding = _Binding(schema or _own_schema(list(lines.values())), lines, schema is not None)
        card = cls.of(binding.schema, binding.lines)
        return card if schema else replace(card, line_numbers=list(lines))

    def rebound(self, schema: Schema) -> "Card":
        """Return the same card for the columns and actions of a log or a simulator."""
        lines = self.to_json()
        numbers = self.line_numbers or range(1, len(lines) + 1)
        card = Card.written(dict(zip(numbers, lines, strict=True)), schema)
        return replace(card, gamma=self.gamma, log=self.log)

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        tests = cast(Lines, self.features).tests()
        return tuple(map(Line, tests, self.weights.argmax(axis=0).tolist()))

    @cached_property
    def narrowed(self) -> "Card":
        """The same card, which asks only for the columns that it uses."""
        tests = [test for line in self.lines for test in line.tests]
        used = sorted({place for test in tests for place in (test.column, test.plus)} - {NONE})
        moved = {old: new for new, old in enumerate(used)} | {NONE: NONE}
        lines = [
            [test._replace(column=moved[test.column], plus=moved[test.plus]) for test in line.tests]
            for line in self.lines
        ]
        schema = replace(self.schema, columns=tuple(self.schema.columns[place] for place in used))
        return replace(self, schema=schema, features=Lines.of(lines))

    def for_row(self, observation: Any) -> "Card":
        """Return the card in the terms that suit an observation: with names it may lack some."""
        with as_input_error():
            named = by_name(observation)
            names = [column.name for column in self.narrowed.schema.columns]
            whole = named is None or any(find_name(name, named) is None for name in names)
        return self if whole and not isinstance(observation, Mapping) else self.narrowed

    def act(self, observation: Any, legal: Any = None, mask: Any = None) -> Label:
        return LinearPolicy.act(self.for_row(observation), observation, legal, mask)

    def deciding_lines(self, observations: Observations, legal: Array | None = None) -> Array:
        """Return the index of the line that decides at each observation, or -1 past the last."""
        holds = self.features.rows(observations).dense() > 0
        if legal is not None:
            holds &= legal[:, [line.action for line in self.lines]]
        return np.where(holds.any(axis=1), holds.argmax(axis=1), NONE)

    @property
    def size(self) -> int:
        return size_of(self.lines)

    @property
    def rules(self) -> list[str]:
        return line_texts(self.to_json(names=True))

    def to_json(self, names: bool = False) -> list[WrittenLine]:
        """Return the lines as `summary.json` has them, or with a domain's `names` for actions."""
        actions = (names and self.schema.action_names) or self.schema.actions
        return [
            {"when": list(map(self._written, line.tests)), "action": actions[line.action]}
            for line in self.lines
        ]

    def _written(self, test: Test) -> WrittenTest:
        column = self.schema.columns[test.column]
        found: Any = {"column": column.name}
        if test.plus != NONE:
            found["plus"] = {"column": self.schema.columns[test.plus].name, "times": test.times}
        found["op"] = test.operator
        if test.values:
            found["value"] = (
                column.decode(np.array(test.values)) if test.operator == "in" else test.values[0]
            )
        return found

    def __repr__(self) -> str:
        return "\n".join(self.rules)


def card_of(policy: object) -> Card | None:
    """Return a policy if it is a card, or else the card that was learned beside it."""
    found = (policy.readable or policy) if isinstance(policy, LinearPolicy) else None
    return found if isinstance(found, Card) else None


def _own_schema(lines: Sequence[WrittenLine]) -> Schema:
    """A column holds numbers if any test compares it, and else the labels that are named."""
    tests = [test for line in lines for test in line["when"]]
    numbers = {test["column"] for test in tests if test["op"] in ("<", ">=")}
    numbers |= {test["plus"]["column"] for test in tests if "plus" in test}
    columns = []
    for name in dict.fromkeys(
        t["column"] for test in tests for t in (test, test.get("plus", test))
    ):
        labels = [x for t in tests if t["column"] == name and t["op"] == "in" for x in t["value"]]
        if name in numbers:
            columns.append(Column(name))
        elif labels and all(isinstance(label, bool) for label in labels):
            columns.append(Column(name, "boolean", (False, True)))
        else:
            columns.append(Column(name, "category", tuple(dict.fromkeys(labels))))
    return Schema(tuple(columns), ())


class _Binding:
    """Finds a written card's columns, labels and actions in a schema, and adds those it lacks."""

    def __init__(self, schema: Schema, lines: Mapping[int, WrittenLine], checked: bool) -> None:
        if schema.image:
            raise InputError("a card needs columns, and these observations are images")
        self.schema, self._checked = schema, checked
        for number, line in lines.items():
            with located(f"line {number}"):
                self._add_action(line["action"])
        self.lines = []
        for number, line in lines.items():
            with located(f"line {number}"), as_input_error():
                self.lines.append(
                    Line(tuple(map(self._test, line["when"])), self._action(line["action"]))
                )

    def _action(self, label: Label) -> int:
        places = (
            label_index(known, label) for known in (self.schema.actions, self.schema.action_names)
        )
        return next((place for place in places if place >= 0), NONE)

    def _add_action(self, label: Label) -> None:
        if self._action(label) == NONE:
            known = self.schema.action_names or self.schema.actions
            self._check_spelling(label, known, always=bool(self.schema.action_names))
            actions = sorted([*self.schema.actions, label], key=lambda a: (isinstance(a, str), a))
            self.schema = replace(self.schema, actions=tuple(actions))

    def _test(self, test: WrittenTest) -> Test:
        compares = test["op"] in ("<", ">=")
        place = self._column(test["column"], compares)
        values = (
            [test["value"]] if compares else [self._code(place, x) for x in test.get("value", ())]
        )
        found = Test(place, cast(Any, test["op"]), tuple(dict.fromkeys(map(float, values))))
        if plus := test.get("plus"):
            return found._replace(plus=self._column(plus["column"], True), times=plus["times"])
        return found

    def _column(self, name: str, number: bool) -> int:
        names = [column.name for column in self.schema.columns]
        if (found := find_name(name, names)) is None:
            raise InputError(f"there is no column {name!r}. {choices(name, names)}")
        if number and self.schema.columns[names.index(found)].kind == "category":
            raise InputError(f"{name!r} holds labels, so test it with = or `in`")
        return names.index(found)

    def _code(self, place: int, label: Label) -> float:
        column = self.schema.columns[place]
        if column.kind != "category":
            return cell_code(column.name, column.kind, column.labels, label)
        if label_index(column.labels, label) < 0:
            self._check_spelling(label, column.labels)
            columns = list(self.schema.columns)
            columns[place] = column = replace(column, labels=(*column.labels, label))
            self.schema = replace(self.schema, columns=tuple(columns))
        return label_index(column.labels, label)

    def _check_spelling(self, label: Label, known: Sequence[Label], always: bool = False) -> None:
        """A label that this table lacks may be real. One that is nearly another is a slip."""
        words = [str(each) for each in known if not any(map(str.isdigit, str(each)))]
        if self._checked and (always or difflib.get_close_matches(str(label), words, 1, 0.75)):
            raise InputError(f"{label!r} does not occur here. {choices(label, known)}")
