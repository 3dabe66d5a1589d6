"""Simulated annealing over cards (Kirkpatrick, Gelatt and Vecchi, 1983)."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from random import Random

from basisforge.features.lines import Line, Test, size_of
from basisforge.foundation.clock import in_time, time_for
from basisforge.learners.cards.cuts import Cuts
from basisforge.learners.cards.moves import CardProposal
from basisforge.learners.cards.objective import COST, Rules
from basisforge.learners.cards.situations import Situations

_STAGES = 6  # temperatures, of which the last is the cost of one number
_COOLING = 20  # the first temperature is so many times the last
_DEFAULTS = 8  # actions, each of which is tried as the last line of a card of two


class Archive:
    """Remembers every card's score."""

    def __init__(self, score: Callable[[Rules], float]) -> None:
        self._score, self.scores = score, dict[Rules, float]()

    def __call__(self, rules: Rules) -> float:
        if rules not in self.scores:
            self.scores[rules] = self._score(rules)
        return self.scores[rules]

    def path(self, each: int = 1) -> list[Rules]:
        """Return the best cards of each size, by size, where they beat every smaller one."""
        found: list[Rules] = []
        ranked = sorted(self.scores, key=lambda rules: (size_of(rules), -self.scores[rules]))
        for _, cards in itertools.groupby(ranked, size_of):
            bar = max(map(self, found), default=-math.inf)
            found += [
                d for d in itertools.islice(cards, each) if self(d) > bar + 1e-12 * abs(self(d))
            ]
        return found

    def only(self, kept: Callable[[Rules], bool]) -> "Archive":
        archive = Archive(self._score)
        archive.scores = {rules: score for rules, score in self.scores.items() if kept(rules)}
        return archive

    def best(self, cost: float) -> Rules:
        return max(self.scores, key=lambda rules: self.scores[rules] - cost * size_of(rules))


def anneal(
    archive: Archive,
    proposal: CardProposal,
    rules: Rules,
    proposals: int,
    rng: Random,
    is_over: Callable[[], bool] = lambda: False,
) -> None:
    """Search from a card by Metropolis's rule, as the temperature falls."""
    for stage in range(_STAGES):
        temperature = COST * _COOLING ** (1 - stage / (_STAGES - 1))
        with time_for("turn", _STAGES - stage):
            for _ in in_time(range(proposals // _STAGES)):
                moved = proposal.draw(rules, rng)
                gain = archive(moved) - archive(rules) - COST * (size_of(moved) - size_of(rules))
                if gain >= temperature * math.log(1 - rng.random()):
                    rules = moved
                if is_over():
                    return


def bare_cards(cuts: Cuts) -> Iterable[Rules]:
    return ((Line((), action),) for action in range(len(cuts.schema.actions)))


def fill_in(archive: Archive, proposal: CardProposal) -> None:
    """Score the small cards that annealing may have stepped over.

    They are the best one line before each good default, and each shorter form of a best card.
    """
    axes = tuple(proposal.cuts.columns)
    for bare in sorted(bare_cards(proposal.cuts), key=archive)[-_DEFAULTS:]:
        line = proposal.objective.sweep((), (), bare, axes)
        if line and size_of((line, *bare)) <= proposal.max_size:
            archive((line, *bare))
    done: set[Rules] = set()
    while fresh := [rules for rules in archive.path() if rules not in done]:
        done.update(fresh)
        for rules in fresh:
            cut_off = ((*rules[:i], Line((), line.action)) for i, line in enumerate(rules))
            for shorter in (*_shorter(rules, False), *cut_off):
                archive(proposal.tidied(list(shorter)))


def plainest(rules: Rules, situations: Situations, holds_up: Callable[[Rules], bool]) -> Rules:
    """Round each number in turn, and then drop lines and tests, while the card does as well."""
    for place in range(len(rules)):
        for slot in range(len(rules[place].tests)):
            while True:
                tests = situations.cuts.rounder(rules[place].tests[slot])
                rounder = (_with_tests(rules, place, slot, test) for test in tests)
                if (found := next(filter(holds_up, rounder), None)) is None:
                    break
                rules = found
    while shorter := next(filter(holds_up, _shorter(rules, not situations.legal.all())), None):
        rules = shorter
    return tuple(Line(tuple(dict.fromkeys(tests)), action) for tests, action in rules)


def _with_tests(rules: Rules, place: int, slot: int, *new: Test) -> Rules:
    """Return the card with one test replaced by any number of others."""
    tests, action = rules[place]
    line = Line((*tests[:slot], *new, *tests[slot + 1 :]), action)
    return (*rules[:place], line, *rules[place + 1 :])


def _shorter(rules: Rules, masked: bool) -> Iterator[Rules]:
    for place, line in enumerate(rules[:-1]):
        yield (*rules[:place], *rules[place + 1 :])
        if len(line.tests) > 1 or masked:
            yield from (_with_tests(rules, place, slot) for slot in range(len(line.tests)))
