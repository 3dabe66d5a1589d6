"""The search for a card: imitate a teacher, improve on the scorer, select, and round."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from basisforge.features.lines import size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, time_for
from basisforge.foundation.selection import is_clear, simplest, standard_error
from basisforge.learners.cards.annealing import Archive, anneal, bare_cards, fill_in, plainest
from basisforge.learners.cards.exact_tree import TreeSearch
from basisforge.learners.cards.moves import CardProposal
from basisforge.learners.cards.objective import COST, CardObjective, Rules
from basisforge.learners.cards.situations import Situations
from basisforge.learners.cards.sums import sum_cards
from basisforge.policy.card import Card

_PROPOSALS = 120, 600  # in a run of annealing: the least, and the most
_WORK = 3e7  # rows times proposals, which takes about a second
_RUNS = 4  # of annealing on the scorer, each from a card of another size
_RIVALS = 12  # from each way of finding cards
_SPARED = 0.25  # of the teacher's gain, which is the most that a smaller card may give up


class CardScorer(Protocol):
    """What the search asks of a teacher and a scorer. Scores are shares of the teacher's gain."""

    gain: float  # in an episode's return
    rounds: int = 1  # of imitation
    proposals: int = 0  # that `score` can afford in a run of annealing
    restarts: int = 1  # of that annealing, each from its own share of the imitating cards
    simulated: bool = False  # a card is then tested, and must go on acting as it did

    def card(self, rules: Rules) -> Card: ...

    def objectives(self, follower: Rules | None) -> list[CardObjective]:
        """Return the teacher's advantages, also where a card, or else the teacher, goes.

        Any after the first are at jittered states.
        """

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
    teacher_is_better: bool
    tried: dict[Card, float]  # the best card of each size, with its score
    ranked: list[Rules]  # the chosen card and its rivals, the most promising first
    situations: Situations


def search_card(
    scorer: CardScorer, max_size: int, rng: Random, given: Sequence[Rules] = ()
) -> SearchResult:
    """`given` are cards to start from: a teacher that is one, or the winners of a race."""
    found = [rules for rules in given if size_of(rules) <= max_size]
    follower, leaders = next(iter(found), None), [found]
    for turn in in_time(range(scorer.rounds)):  # DAgger (Ross, Gordon and Bagnell, 2011)
        objective, *jittered = scorer.objectives(follower)
        with time_for("warm start", scorer.rounds - turn):
            # Jitter and weights each help some fits and hurt others, so all of them compete.
            sums = [
                _leaders(sum_cards(each, max_size, by_value), each, given)
                for each in (objective, *jittered)
                for by_value in (True, False)
            ]
            archive = _imitated(objective, [*found, *itertools.chain(*sums)], max_size, rng)
        found, follower = archive.path() + found, archive.best(COST)
        leaders = [archive.path()[::-1], *sums, *leaders]
    rivals = [each for row in itertools.zip_longest(*leaders) for each in row if each]
    if scorer.proposals:
        with time_for("search"):
            archive = _improved(scorer, CardProposal(objective, max_size, 0.2), found + rivals, rng)
    validation = cache(scorer.validation)
    path = _selected(archive, scorer, validation)

    def finished(cards: Sequence[Rules]) -> Iterator[Rules]:
        for rules in cards:

            def holds_up(other: Rules, rules: Rules = rules) -> bool:
                loss = validation(rules) - validation(other)
                near = loss.mean() <= COST + standard_error(loss)
                return loss.mean() < COST / 2 or (near and archive(other) > archive(rules) - COST)

            plain = plainest(rules, objective.situations, holds_up)
            yield objective.with_fallbacks(plain, max_size, unchanged=scorer.simulated)

    rules, teacher_is_better = scorer.vetted(finished(path))
    sizes = {size_of(each): each for each in (*archive.path(), rules)}
    tried = {scorer.card(e): scorer.gain * validation(e).mean() for _, e in sorted(sizes.items())}
    ranked = [rules, *(archive.path(2)[::-1] if scorer.proposals else ()), *rivals]
    ranked = list(dict.fromkeys(ranked))
    return SearchResult(scorer.card(rules), teacher_is_better, tried, ranked, objective.situations)


def _selected(
    archive: Archive, scorer: CardScorer, validation: Callable[[Rules], Array]
) -> list[Rules]:
    """Return the simplest card that is about as good as any, and then the larger ones.

    Where no rollouts have tried it, a card adds up columns only if that is clearly better
    than any card of its size that does not.
    """

    def priced(rules: Rules) -> Array:
        return validation(rules) - COST * size_of(rules)

    def from_simplest(archive: Archive) -> list[Rules]:
        path, best = archive.path(2 if scorer.proposals else 1), archive.best(COST)
        worthy = [
            rules
            for rules in path
            if archive(rules) >= archive(best) - _SPARED
            and (scorer.proposals or size_of(rules) <= size_of(best))
        ]
        return path[path.index(worthy[simplest(list(map(priced, worthy)))]) :]

    path = from_simplest(archive)
    if scorer.proposals or scorer.simulated or not _has_sum(path[0]):
        return path
    size = size_of(path[0])  # a staircase of more cuts is no plainer than a slope
    plain = from_simplest(
        archive.only(lambda rules: size_of(rules) <= size and not _has_sum(rules))
    )
    return path if is_clear(priced(path[0]) - priced(plain[0])) else plain


def _has_sum(rules: Rules) -> bool:
    return any(test.terms for line in rules for test in line.tests)


def _leaders(cards: list[Rules], objective: CardObjective, given: Sequence[Rules]) -> list[Rules]:
    """Return the cards that imitate best: for each order of actions, and for each size.

    Imitation says little about which order works, so that of a given card comes first.
    """

    def order(rules: Rules) -> tuple[int, ...]:
        return tuple(line.action for line in rules)

    def shape(rules: Rules) -> object:
        return order(rules), not _has_sum(rules[:1]) and rules[0]

    archive = Archive(objective)
    ranked = sorted(cards, key=lambda rules: COST * size_of(rules) - archive(rules))
    firsts = {shape(rules): rules for rules in reversed(ranked)}.values()
    proven = set(map(order, given))
    leading = sorted(firsts, key=lambda rules: (order(rules) not in proven, ranked.index(rules)))
    return [*leading[:_RIVALS], *archive.path()[::-1]]


def _imitated(
    objective: CardObjective, earlier: list[Rules], max_size: int, rng: Random
) -> Archive:
    """Anneal from the exact tree, and from the best of all cards so far."""
    archive, proposal = Archive(objective), CardProposal(objective, max_size, 0.7)
    tree = proposal.tidied(list(TreeSearch(objective.situations).best_card(objective.advantages)))
    starts = [*bare_cards(objective.cuts), *[tree] * (size_of(tree) <= max_size), *earlier]
    affordable = _WORK / len(objective.advantages) / max(len(objective.cuts.columns), 1) ** 0.5
    proposals, plain = int(np.clip(affordable, *_PROPOSALS)), starts[: len(starts) - len(earlier)]
    # A good card of one form is a trap for those of another, so one run starts afresh.
    for turn, start in enumerate([max(plain, key=archive), max(starts, key=archive)]):
        with time_for("turn", 2 - turn):
            anneal(archive, proposal, start, proposals // 2, rng)
    fill_in(archive, proposal)
    return archive


def _improved(
    scorer: CardScorer, proposal: CardProposal, starts: list[Rules], rng: Random
) -> Archive:
    """Good cards of one form crowd out those of another, so each restart sees only its own."""
    whole, bare = Archive(scorer.score), next(iter(bare_cards(proposal.cuts)))
    for restart in in_time(range(scorer.restarts)):
        archive = Archive(whole)

        def is_over(runs: int, restart: int = restart) -> bool:
            return scorer.spent() > (restart + runs / _RUNS) / scorer.restarts

        for rules in in_time([bare, *starts[restart :: scorer.restarts]]):
            archive(rules)
            if is_over(1):
                break
        for run in range(_RUNS):
            start = archive.best(COST * 2 ** (_RUNS - 1 - run))  # the earlier a run, the smaller
            with time_for("turn", _RUNS * (scorer.restarts - restart) - run):
                anneal(archive, proposal, start, scorer.proposals, rng, partial(is_over, run + 1))
    return whole
