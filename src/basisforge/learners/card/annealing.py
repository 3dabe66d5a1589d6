"""Running MHPI's chain over cards as it cools, and keeping the best card of each size."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from random import Random

from basisforge.features.lines import Line, Test, size_of
from basisforge.foundation.clock import in_time, share_of_time
from basisforge.learners.card.cuts import Cuts
from basisforge.learners.card.imitation import Draft
from basisforge.learners.card.moves import CardProposal
from basisforge.learners.mhpi.chain import Posterior, metropolis_hastings

_STAGES, _COOLING = 6, 20  # the first temperature is so many times the last
_DEFAULTS = 8


def log_prior(draft: Draft, rate: float) -> float:
    """As in MHPI's prior for a rule of depth one, each number multiplies the chance by λ."""
    return size_of(draft) * math.log(rate)


class Archive:
    """Remembers every card's score."""

    def __init__(self, score: Callable[[Draft], float]) -> None:
        self._score, self.scores = score, dict[Draft, float]()

    def __call__(self, draft: Draft) -> float:
        if draft not in self.scores:
            self.scores[draft] = self._score(draft)
        return self.scores[draft]

    def path(self, each: int = 1) -> list[Draft]:
        """Return the best cards of each size, by size, where they beat every smaller one."""
        found: list[Draft] = []
        ranked = sorted(self.scores, key=lambda draft: (size_of(draft), -self.scores[draft]))
        for _, drafts in itertools.groupby(ranked, size_of):
            bar = max(map(self, found), default=-math.inf)
            found += [
                d for d in itertools.islice(drafts, each) if self(d) > bar + 1e-12 * abs(self(d))
            ]
        return found

    def best(self, cost: float) -> Draft:
        return max(self.scores, key=lambda draft: self.scores[draft] - cost * size_of(draft))


def anneal(
    archive: Archive,
    proposal: CardProposal,
    start: Draft,
    cost: float,
    proposals: int,
    rng: Random,
    spent: Callable[[], bool] = lambda: False,
) -> None:
    """Search from `start`. Each number costs `cost` in score, and that is the last temperature."""
    archive(start)
    for stage in range(_STAGES):
        eta = _COOLING ** (stage / (_STAGES - 1) - 1) / cost
        posterior = Posterior(math.exp(-eta * cost), eta, archive, log_prior)
        samples = metropolis_hastings(posterior, proposal, rng, start)
        with share_of_time(1 / (_STAGES - stage)):
            for sample in in_time(itertools.islice(samples, proposals // _STAGES)):
                start = sample.state
                if spent():
                    return


def bare_cards(cuts: Cuts) -> Iterable[Draft]:
    return ((Line((), action),) for action in range(len(cuts.schema.actions)))


def fill_in(archive: Archive, proposal: CardProposal) -> None:
    """Score the small cards that a chain may have stepped over.

    They are the best one line before each good default, and each shorter form of a best card.
    """
    axes = tuple(proposal.cuts.columns)
    for bare in sorted(bare_cards(proposal.cuts), key=archive)[-_DEFAULTS:]:
        line = proposal.worth.sweep((), (), bare, axes, proposal.cost)
        if line and size_of((line, *bare)) <= proposal.max_size:
            archive((line, *bare))
    done: set[Draft] = set()
    while fresh := [draft for draft in archive.path() if draft not in done]:
        done.update(fresh)
        for draft in fresh:
            cut_off = ((*draft[:i], Line((), line.action)) for i, line in enumerate(draft))
            for shorter in (*_shorter(draft), *cut_off):
                archive(proposal.tidied(list(shorter)))


def plainest(draft: Draft, cuts: Cuts, holds_up: Callable[[Draft], bool]) -> Draft:
    """Round each number in turn, and then drop lines and tests, while the card does as well."""
    for place in range(len(draft)):
        for slot in range(len(draft[place].tests)):
            tests = cuts.rounder(draft[place].tests[slot])
            rounder = (_with_tests(draft, place, slot, test) for test in tests)
            draft = next(filter(holds_up, rounder), draft)
    while shorter := next(filter(holds_up, _shorter(draft)), None):
        draft = shorter
    return draft


def _with_tests(draft: Draft, place: int, slot: int, *new: Test) -> Draft:
    """Return the card with one test replaced by any number of others."""
    tests, action = draft[place]
    line = Line((*tests[:slot], *new, *tests[slot + 1 :]), action)
    return (*draft[:place], line, *draft[place + 1 :])


def _shorter(draft: Draft) -> Iterator[Draft]:
    for place, line in enumerate(draft[:-1]):
        yield (*draft[:place], *draft[place + 1 :])
        if len(line.tests) > 1:
            yield from (_with_tests(draft, place, slot) for slot in range(len(line.tests)))
