"""The search for a card: imitate a teacher, improve on the scorer, select, and round."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from basisforge.features.lines import size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, time_for
from basisforge.foundation.selection import simplest, standard_error
from basisforge.learners.cards.annealing import Archive, anneal, bare_cards, fill_in, plainest
from basisforge.learners.cards.exact_tree import TreeSearch
from basisforge.learners.cards.moves import CardProposal
from basisforge.learners.cards.objective import COST, CardObjective, Rules
from basisforge.policy.card import Card

_PROPOSALS = 120, 600  # in a run of annealing: the least, and the most
_WORK = 3e7  # rows times proposals, which takes about a second
_RUNS = 4  # of annealing on the scorer, each from a card of another size
_SPARED = 0.25  # of the teacher's gain, which is the most that a smaller card may give up


class CardScorer(Protocol):
    """What the search asks of a teacher and a scorer. Scores are shares of the teacher's gain."""

    gain: float  # in an episode's return
    rounds: int = 1  # of imitation
    proposals: int = 0  # that `score` can afford in a run of annealing
    simulated: bool = False  # a card is then tested just as it is, and needs no fallbacks

    def card(self, rules: Rules) -> Card: ...

    def objective(self, follower: Rules | None) -> CardObjective:
        """Return the teacher's advantages, also where a card, or else the teacher, goes."""

    def score(self, rules: Rules) -> float:
        return 0.0

    def spent(self) -> float:
        """Return the share of the steps for `score` that it has taken."""
        return 0.0

    def validation(self, rules: Rules) -> Array:
        """Return terms that owe nothing to the luck of the search."""

    def vetted(self, cards: Iterable[Rules]) -> tuple[Rules, bool]:
        """Return the first card that may be followed, and whether the teacher is clearly better."""


class SearchResult(NamedTuple):
    card: Card
    tried: dict[int, float]  # the best score of each size
    teacher_is_better: bool


def search_card(scorer: CardScorer, max_size: int, rng: Random) -> SearchResult:
    found: list[Rules] = []
    follower = None
    for turn in in_time(range(scorer.rounds)):  # DAgger (Ross, Gordon and Bagnell, 2011)
        objective = scorer.objective(follower)
        with time_for("warm start", scorer.rounds - turn):
            archive = _imitated(objective, found, max_size, rng)
        found, follower = found + archive.path(), archive.best(COST)
    if scorer.proposals:
        with time_for("search"):
            archive = _improved(scorer, CardProposal(objective, max_size, 0.2), found, rng)
    validation, best = cache(scorer.validation), archive.best(COST)
    path = archive.path(2 if scorer.proposals else 1)
    worthy = [
        rules
        for rules in path
        if archive(rules) >= archive(best) - _SPARED
        and (scorer.proposals or size_of(rules) <= size_of(best))
    ]
    chosen = worthy[simplest([validation(rules) - COST * size_of(rules) for rules in worthy])]

    def finished(cards: Sequence[Rules]) -> Iterator[Rules]:
        for rules in cards:

            def holds_up(other: Rules, rules: Rules = rules) -> bool:
                loss = validation(rules) - validation(other)
                near = loss.mean() <= COST + standard_error(loss)
                return loss.mean() < COST / 2 or (near and archive(other) > archive(rules) - COST)

            plain = plainest(rules, objective.cuts, holds_up)
            yield plain if scorer.simulated else objective.with_fallbacks(plain, max_size)

    rules, teacher_is_better = scorer.vetted(finished(path[path.index(chosen) :]))
    tried = {size_of(each): scorer.gain * validation(each).mean() for each in (*path[::-1], rules)}
    return SearchResult(scorer.card(rules), dict(sorted(tried.items())), teacher_is_better)


def _imitated(
    objective: CardObjective, earlier: list[Rules], max_size: int, rng: Random
) -> Archive:
    """Anneal from the best of the bare cards, the exact tree and those of earlier rounds."""
    archive, proposal = Archive(objective), CardProposal(objective, max_size, 0.7)
    tree = proposal.tidied(list(TreeSearch(objective.situations).best_card(objective.advantages)))
    starts = [*bare_cards(objective.cuts), *[tree] * (size_of(tree) <= max_size), *earlier]
    affordable = _WORK / len(objective.advantages) / max(len(objective.cuts.columns), 1) ** 0.5
    anneal(archive, proposal, max(starts, key=archive), int(np.clip(affordable, *_PROPOSALS)), rng)
    fill_in(archive, proposal)
    return archive


def _improved(
    scorer: CardScorer, proposal: CardProposal, starts: list[Rules], rng: Random
) -> Archive:
    archive = Archive(scorer.score)
    for rules in in_time(starts):
        archive(rules)
    for run in range(_RUNS):
        start = archive.best(COST * 2 ** (_RUNS - 1 - run))  # the earlier a run, the smaller

        def is_over(share: float = (run + 1) / _RUNS) -> bool:
            return scorer.spent() > share

        with time_for("turn", _RUNS - run):
            anneal(archive, proposal, start, scorer.proposals, rng, is_over)
    return archive
