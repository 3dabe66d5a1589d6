"""Finding a written card's columns, labels and actions in a schema."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from basisforge.features.lines import Line, Test
from basisforge.foundation.errors import InputError, as_input_error, choices
from basisforge.foundation.settings import located
from basisforge.policy.card_text import WrittenLine, WrittenTest, terms_of
from basisforge.transitions.cells import cell_code, label_identity, label_index
from basisforge.transitions.names import find_name
from basisforge.transitions.recoding import in_label_order
from basisforge.transitions.schema import Column, Label, Schema


def own_schema(lines: Sequence[WrittenLine]) -> Schema:
    """A column holds numbers if any test compares it, and else the labels that are named."""
    tests = [test for line in lines for test in line["when"]]
    compared = [test for test in tests if test["op"] in ("<", ">=")]
    numbers = {name for test in compared for name, _ in terms_of(test)}
    columns = []
    names = (name for test in tests for name, _ in terms_of(test))
    for name in dict.fromkeys(names):
        labels = [x for t in tests if t["op"] == "in" and t["column"] == name for x in t["value"]]
        if name in numbers:
            columns.append(Column(name))
        elif labels and all(isinstance(label, bool) for label in labels):
            columns.append(Column(name, "boolean", (False, True)))
        else:
            columns.append(Column(name, "category", _distinct(labels)))
    return Schema(tuple(columns), in_label_order(_distinct(line["action"] for line in lines)))


def _distinct(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Spellings are one label where they would be in a log."""
    found: dict[str, Label] = {}
    for label in labels:
        found.setdefault(label_identity(str(label)), label)
    return tuple(found.values())


def bound(
    lines: Mapping[int, WrittenLine],
    schema: Schema,
    closed: Collection[str] = (),
    closed_actions: bool = False,
) -> tuple[Schema, list[Line]]:
    """Return the schema with any labels that it lacks, and the lines in its terms.

    The `closed` columns have no other labels.
    """
    if schema.image:
        raise InputError("a card needs columns, and these observations are images")
    binding, found = _Binding(schema, closed), []
    for number, line in lines.items():
        with located(f"line {number}"):
            binding.add_action(line["action"], closed_actions)
    for number, line in lines.items():
        with located(f"line {number}"), as_input_error():
            tests = tuple(map(binding.test, line["when"]))
            found.append(Line(tests, binding.action(line["action"])))
    return binding.schema, found


class _Binding:
    def __init__(self, schema: Schema, closed: Collection[str]) -> None:
        self.schema, self._closed = schema, closed

    def action(self, label: Label) -> int:
        lists = self.schema.actions, self.schema.action_names
        return next((place for known in lists if (place := label_index(known, label)) >= 0), -1)

    def add_action(self, label: Label, closed: bool) -> None:
        if self.action(label) < 0:
            if closed:
                _refuse_unlisted(label, "actions", self.schema.actions)
            known = self.schema.action_names or self.schema.actions
            _check_spelling(label, known, always=bool(self.schema.action_names))
            self.schema = replace(
                self.schema, actions=in_label_order([*self.schema.actions, label])
            )

    def test(self, test: WrittenTest) -> Test:
        compares = test["op"] in ("<", ">=")
        terms = tuple((self._column(name, compares), times) for name, times in terms_of(test))
        place = terms[0][0]
        values = (
            [test["value"]] if compares else [self._code(place, x) for x in test.get("value", ())]
        )
        found = Test(place, cast(Any, test["op"]), tuple(dict.fromkeys(map(float, values))))
        return found if terms == found.summed else found._replace(terms=terms)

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
            if column.name in self._closed:
                _refuse_unlisted(label, f"labels of {column.name}", column.labels)
            _check_spelling(label, column.labels)
            columns = list(self.schema.columns)
            columns[place] = column = replace(column, labels=(*column.labels, label))
            self.schema = replace(self.schema, columns=tuple(columns))
        return label_index(column.labels, label)


def _refuse_unlisted(label: Label, setting: str, known: Sequence[Label]) -> None:
    raise InputError(
        f"{label!r} is not among the card's `{setting}`. {choices(label, known)} If it is new, add "
        "it to that list."
    )


def _check_spelling(label: Label, known: Sequence[Label], always: bool = False) -> None:
    """A label that this table lacks may be real. One that is nearly another is a slip."""
    words = [str(each) for each in known if not any(map(str.isdigit, str(each)))]
    if always or difflib.get_close_matches(str(label), words, 1, 0.75):
        raise InputError(f"{label!r} does not occur here. {choices(label, known)}")
