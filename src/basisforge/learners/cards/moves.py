"""Proposals for a card: blind edits, and sweeps that the teacher's advantages guide."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

from basisforge.features.lines import Line, Test, size_of
from basisforge.learners.cards.cuts import Axis, Cuts, significant
from basisforge.learners.cards.objective import CardObjective, Rules

_MOST_TESTS = 3  # in a line


@dataclass(frozen=True)
class CardProposal:
    objective: CardObjective
    max_size: int
    sweeps: float  # their share of the moves

    @property
    def cuts(self) -> Cuts:
        return self.objective.cuts

    @cached_property
    def masked(self) -> bool:
        """Whether a line without a test may be passed over."""
        return not self.objective.situations.legal.all()

    def draw(self, rules: Rules, rng: Random) -> Rules:
        """Return a neighbouring card, or the same one in place of one that is too large."""
        lines = list(rules)
        (self._sweep if rng.random() < self.sweeps else self._edit)(lines, rng)
        return moved if size_of(moved := self.tidied(lines)) <= self.max_size else rules

    def tidied(self, lines: list[Line]) -> Rules:
        """Drop lines that can never decide, or that the one after them makes needless."""
        kept: list[Line] = []
        for tests, action in lines:
            bare = [line.action for line in kept if not line.tests]
            if action not in bare and (self.masked or not bare):
                while not tests and kept and kept[-1].action == action:
                    kept.pop()
                kept.append(Line(tuple(sorted(set(tests))), action))
        while kept[-1].tests:
            kept.pop()
        return tuple(kept)

    def _sweep(self, lines: list[Line], rng: Random) -> None:
        """Find the best test for a new line, for one more test in a line, or in place of one."""
        place, tests = rng.randrange(len(lines)), list[Test]()
        if lines[place].tests and rng.random() < 0.6:
            tests = rng.sample(own := lines.pop(place).tests, len(own))
            if len(tests) == _MOST_TESTS or rng.random() < 0.6:
                tests.pop()
        elif rng.random() < 0.4:  # so that two tests can come together where neither pays alone
            tests = self._any_test(rng)
        if rng.random() < 0.2:
            lines[-1] = Line((), rng.randrange(len(self.cuts.schema.actions)))
        axes = (
            rng.choice(self.cuts.sums)
            if self.cuts.sums and rng.random() < 0.3
            else self.cuts.columns
        )
        if len(axes) > 1 and rng.random() < 0.3:
            axes = [rng.choice(axes)]
        before, after = tuple(lines[:place]), tuple(lines[place:])
        if line := self.objective.sweep(before, tuple(tests), after, tuple(axes)):
            lines.insert(place, line)

    def _edit(self, lines: list[Line], rng: Random) -> None:
        place, action = rng.randrange(len(lines)), rng.randrange(len(self.cuts.schema.actions))
        (tests, own), last = lines[place], place == len(lines) - 1
        edit = rng.choices(
            ("action", "insert", "drop", "move", "add", "remove", "shift"), (2, 2, 2, 1, 1, 2, 8)
        )[0]
        if edit == "insert" or (last and edit != "action"):
            bare = self.masked and rng.random() < 0.5
            lines.insert(place, Line(() if bare else tuple(self._any_test(rng)), action))
        elif edit == "action":
            lines[place] = Line(tests, action)
        elif edit == "drop":
            del lines[place]
        elif edit == "move":
            lines.insert(rng.randrange(len(lines) - 1), lines.pop(place))
        elif edit == "add" or not tests:
            lines[place] = Line((*tests, *self._any_test(rng))[-_MOST_TESTS:], own)
        else:
            test, *others = rng.sample(tests, len(tests))
            lines[place] = Line(
                (*others, *([self._shifted(test, rng)] if edit == "shift" else [])), own
            )

    def _any_test(self, rng: Random) -> list[Test]:
        axis = rng.choice(self.cuts.columns)
        if self.cuts.is_labelled(axis):
            count = len(self.cuts.schema.columns[axis.column].labels)
            return [Test(axis.column, "in", (float(rng.randrange(count)),))] if count else []
        cuts = self.cuts[axis].tolist()
        return [Test(axis.column, rng.choice(("<", ">=")), (rng.choice(cuts),))] if cuts else []

    def _shifted(self, test: Test, rng: Random) -> Test:
        """Add or remove a label, or move a cut, or change or drop a coefficient."""
        if test.operator == "in":
            other = float(rng.randrange(len(self.cuts.schema.columns[test.column].labels)))
            return test._replace(values=tuple(sorted(set(test.values) ^ {other})) or (other,))
        if not test.values:
            return test
        axis, stride = Axis.of(test), round(rng.gauss(0, rng.choice((1.5, 6))))
        if axis.terms and rng.random() < 0.5:
            terms, place = list(axis.terms), rng.randrange(1, len(axis.terms))
            column, times = terms.pop(place)
            if rng.random() < 0.85:
                terms.insert(place, (column, significant(times * 1.3 ** rng.gauss(0, 1), 2)))
            axis = axis._replace(terms=tuple(terms) if terms[1:] else ())
        if not len(cuts := self.cuts[axis]):
            return test
        place = min(max(int(abs(cuts - test.values[0]).argmin()) + stride, 0), len(cuts) - 1)
        return Test(axis.column, test.operator, (float(cuts[place]),), axis.terms)
