"""A card: a short ordered list of rules that is the whole policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from basisforge.features.lines import Line, Lines, Test, size_of
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import as_input_error
from basisforge.foundation.hdf5 import Group
from basisforge.policy.card_binding import bound, own_schema
from basisforge.policy.card_text import WrittenLine, WrittenTest, line_texts, subject_of
from basisforge.policy.learned import LearnedPolicy, Record
from basisforge.transitions.data import DEFAULT_GAMMA
from basisforge.transitions.frames import Observations
from basisforge.transitions.names import by_name, find_name
from basisforge.transitions.schema import Schema


@dataclass(frozen=True, repr=False, eq=False)
class Card(LearnedPolicy):
    """The first line that holds, and whose action is legal, decides.

    Past the last line it takes the first legal action in sorted order. It is a `LearnedPolicy`,
    and prints as the rules of `card.txt`.

    Example:
        >>> _ = open("card.txt", "w").write("if creatinine < 1.6: high\\notherwise: low")
        >>> card = basisforge.load_policy("card.txt")
        >>> card.act({"creatinine": 0.9}), card.act({"creatinine": None}), card.size
        ('high', 'low', 1)
    """

    schema: Schema
    lines: tuple[Line, ...]
    gamma: float = DEFAULT_GAMMA
    record: Record = field(default_factory=lambda: Record("card"))
    # For a bare card, from a text that lists no columns: where each line stands in that text.
    line_numbers: Sequence[int] | None = None
    has_gamma: bool = True

    tolerance, support = 0.0, None

    @classmethod
    def of(cls, schema: Schema, lines: Sequence[Line], gamma: float = DEFAULT_GAMMA) -> "Card":
        return cls(schema, tuple(lines), gamma)

    @classmethod
    def written(cls, lines: Mapping[int, WrittenLine]) -> "Card":
        """Return the bare card for lines by their numbers."""
        card = cls.of(*bound(lines, own_schema(list(lines.values()))))
        return replace(card, line_numbers=list(lines), has_gamma=False)

    def rebound(self, schema: Schema) -> "Card":
        """Return the same card for the columns and actions of a log or a simulator."""
        numbers = self.line_numbers or range(1, len(self.lines) + 1)
        schema, lines = bound(dict(zip(numbers, self.to_json(), strict=True)), schema)
        return replace(self, schema=schema, lines=tuple(lines), line_numbers=None)

    @cached_property
    def features(self) -> Lines:  # type: ignore[override]
        return Lines.of([line.tests for line in self.lines])

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        """Each line outweighs all later ones."""
        weights, places = (
            np.zeros((len(self.schema.actions), len(self.lines))),
            range(len(self.lines)),
        )
        weights[[line.action for line in self.lines], places] = 0.25 ** np.array(places)
        return weights

    def choose(self, observations: Observations, legal: Array | None = None) -> Array:
        """Return the index of the action taken at each encoded observation."""
        deciding = self.deciding_lines(observations, legal)
        actions = np.array([line.action for line in self.lines])[deciding]
        return actions if legal is None else np.where(deciding < 0, legal.argmax(axis=1), actions)

    @cached_property
    def narrowed(self) -> "Card":
        """The same card, which asks only for the columns that it uses."""
        tests = [test for line in self.lines for test in line.tests]
        used = sorted({column for test in tests for column, _ in test.summed})

        def moved(test: Test) -> Test:
            terms = tuple((used.index(column), times) for column, times in test.terms)
            return test._replace(column=used.index(test.column), terms=terms)

        lines = tuple(Line(tuple(map(moved, own)), action) for own, action in self.lines)
        schema = replace(self.schema, columns=tuple(self.schema.columns[place] for place in used))
        return replace(self, schema=schema, lines=lines)

    def for_row(self, observation: Any) -> "Card":
        """Return the card in the terms that suit an observation: with names it may lack some."""
        with as_input_error():
            named = by_name(observation)
            names = [column.name for column in self.narrowed.schema.columns]
            whole = named is None or any(find_name(name, named) is None for name in names)
        return self if whole and not isinstance(observation, Mapping) else self.narrowed

    def act(self, observation: Any, legal: Any = None, mask: Any = None) -> Any:
        return LearnedPolicy.act(self.for_row(observation), observation, legal, mask)

    def deciding_lines(self, observations: Observations, legal: Array | None = None) -> Array:
        """Return the index of the line that decides at each observation, or -1 past the last."""
        holds = self.features.rows(observations).slots != NONE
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
        found = subject_of([(self.schema.columns[c].name, times) for c, times in test.summed])
        found["op"] = test.operator
        if test.values:
            found["value"] = (
                column.decode(np.array(test.values)) if test.operator == "in" else test.values[0]
            )
        return found

    def to_tree(self) -> Group:
        return Group(super().to_tree(), line_numbers=self.line_numbers, has_gamma=self.has_gamma)

    def __repr__(self) -> str:
        return "\n".join(self.rules)


def card_of(policy: object) -> Card | None:
    """Return a policy if it is a card, or else the card that was learned beside it."""
    found = (policy.readable or policy) if isinstance(policy, LearnedPolicy) else None
    return found if isinstance(found, Card) else None
