"""A card for a log in which chance plays a part.

Cards are first fitted to the teacher's advantages, which are smooth. Their doubly robust scores
(Athey and Wager, 2021) then say how many numbers the log can tell to be worth having.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import cache, partial
from random import Random

import numpy as np

from basisforge.estimation.card_lines import search_errors
from basisforge.estimation.overlap import UNTRIED, untried
from basisforge.features.lines import Line, Test, size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import share_of_time
from basisforge.learners.advantages import Improvement, safety
from basisforge.learners.card.annealing import Archive, anneal, bare_cards, fill_in, plainest
from basisforge.learners.card.effects import stacked_advantages
from basisforge.learners.card.exact_tree import TreeSearch
from basisforge.learners.card.fallbacks import with_fallbacks
from basisforge.learners.card.imitation import Draft, Worth
from basisforge.learners.card.moves import CardProposal
from basisforge.learners.card.situations import Situations
from basisforge.learners.card.teaching import CLEARLY, COST, UNSUPPORTED, Found, cuts_for
from basisforge.learners.choice.scorers import first_near_best
from basisforge.policy.card import Card

_PROPOSALS, _WORK = (120, 600), 3e7  # the least and the most; rows times proposals
_SPARED = 0.25  # of the teacher's gain, which a smaller card may give up
_TRIES, _WIDER = 3, 3  # cards; and times the width of the teacher's interval
_CLEAR = 2.0  # standard errors, by which the scores must favour a larger card


def card_from_advantages(teaching: Improvement, max_size: int, rng: Random) -> Found:
    teacher, data = teaching.policy, teaching.problem.transitions
    nuisances, steps, units = teaching.estimator.nuisances, np.arange(len(data)), data.units
    seen, legal = data.observations[data.state], data.allowed()[data.state]
    allowed = teacher.allowed(seen, legal)
    everywhere = (np.full(len(data.observations), action) for action in range(legal.shape[1]))
    never = np.column_stack([untried(nuisances, each)[data.state] for each in everywhere])
    never &= ~allowed
    smooth, robust, error = _worths(teaching, teacher.values(seen), allowed, never)
    situations = Situations(cuts := cuts_for(data, [smooth, robust]), seen, legal)
    trees = TreeSearch(situations)
    if teaching.bases:
        values = stacked_advantages(teaching, teaching.bases, trees)
        smooth, robust, error = _worths(teaching, values, allowed, never)

    @cache
    def terms(draft: Draft) -> Array:
        chosen = Card.of(data.schema, draft).choose(seen, legal)
        return np.bincount(units, robust[steps, chosen]) * (units.max() + 1) / len(data)

    def search(worths: Array, cost: float, starts: list[Draft]) -> Archive:
        archive = Archive(worth := Worth(situations, worths / len(data)))
        proposal = CardProposal(cuts, worth, cost, max_size, data.legal is not None, 0.7)
        proposals = int(np.clip(_WORK / len(data) / len(cuts.columns) ** 0.5, *_PROPOSALS))
        if size_of(tree := proposal.tidied(list(trees.best_card(worths)))) <= max_size:
            starts = [*starts, tree]
        with share_of_time(0.4):
            anneal(archive, proposal, max(starts, key=archive), cost, proposals, rng)
        fill_in(archive, proposal)
        return archive

    taught = search(smooth, COST, list(bare_cards(cuts)))
    path = [draft for draft in taught.path() if size_of(draft) <= size_of(taught.best(COST))]
    # The teacher has passed a sharper test than the scores give, so most of its gain is kept.
    least = next(i for i, draft in enumerate(path) if taught(draft) >= taught(path[-1]) - _SPARED)
    larger = list(map(terms, path[least:]))
    preferred = taught.path()[least + first_near_best(larger, _CLEAR, np.zeros(len(larger))) :]
    # The scores themselves may show what the teacher missed, if they do so beyond their own noise.
    direct = search(robust, error + COST, preferred[:1]).best(error + COST)
    new = Line(tuple(_tests_of(direct) - _tests_of(preferred[0])), 0)
    luck = search_errors(data.schema, size_of([new, Line((), 0)]))
    if first_near_best([terms(preferred[0]), terms(direct)], luck, np.zeros(2)):
        preferred.insert(0, direct)
    cards = (
        Card.of(
            data.schema,
            plainest(draft, cuts, partial(_level, taught, terms, draft)),
            teacher.gamma,
        )
        for draft in preferred
    )
    cards = (with_fallbacks(each, seen, legal, smooth, max_size) for each in cards)
    card = next(cards)
    supported = never[steps, card.choose(seen, legal)].mean() <= UNTRIED
    if nuisances.discounts.any() and data.unit_count > 1:
        card, supported = _steady(itertools.chain([card], cards), teaching)
    # The teacher's own scores are of choices that were made out of fold.
    rows, chosen, _ = teaching.held_out
    mine = card.choose(seen[rows], legal[rows])
    gaps = np.where(never[rows, mine], 0, robust[rows, chosen] - robust[rows, mine])
    lead = np.bincount(units[rows], gaps)
    better = lead.mean() > 2 * lead.std() / len(lead) ** 0.5 + CLEARLY * len(rows) / len(lead)
    # Cards are scored as the teacher's bases were, so that one figure can show both.
    gains = (data.rewards / nuisances.probabilities)[rows] * len(data) / data.episodes
    tried = []
    for draft in dict.fromkeys([*path, card.lines]):
        agrees = Card.of(data.schema, draft).choose(seen[rows], legal[rows]) == data.actions[rows]
        tried.append((size_of(draft), float(np.mean(gains * agrees))))
    return Found(card, tried, bool(better or not supported))


def _worths(
    teaching: Improvement, values: Array, allowed: Array, never: Array
) -> tuple[Array, Array, float]:
    """Return each action's advantage, its doubly robust score, and the standard error of a mean.

    All are shares of the most that the advantages promise.
    """
    data, nuisances = teaching.problem.transitions, teaching.estimator.nuisances
    taken = np.arange(len(data)), data.actions
    smooth = allowed * (values - values.max(axis=1, where=allowed, initial=-np.inf, keepdims=True))
    # Where the teacher has too few steps to go by, an action is one usual mistake below the rest.
    mistake = smooth.sum() / max(np.count_nonzero(smooth), 1) or -np.std(data.rewards)
    smooth = np.where(allowed, smooth, smooth.min(axis=1, keepdims=True) + mistake)
    smooth -= (smooth * nuisances.propensities[data.state]).sum(axis=1, keepdims=True)
    robust = smooth.copy()
    robust[taken] += (data.rewards - smooth[taken]) / nuisances.probabilities
    error = float(np.std(data.rewards) / len(data) ** 0.5)
    gain = max(smooth.max(axis=1, where=allowed, initial=-np.inf).mean(), error) or 1.0
    smooth, robust = (np.where(never, -UNSUPPORTED, each / gain) for each in (smooth, robust))
    return smooth, robust, error / gain


def _steady(cards: Iterable[Card], teaching: Improvement) -> tuple[Card, bool]:
    """Return the first card that does about as well as its teacher when followed throughout.

    One that agrees with it on nearly every logged row may still drift to where the log seldom was.
    Failing any, return the safest, and say whether the log supports it.
    """
    estimator, tried = teaching.estimator, []
    bar = safety(teaching.policy, estimator.logging, estimator)
    half = bar.gain.value - bar.gain.low
    for card in itertools.islice(cards, _TRIES):
        supported, bound, gain, _ = safety(card, estimator.logging, estimator)
        known = supported and gain.value - bound <= _WIDER * (bar.gain.value - bar.bound)
        if known and gain.low >= bar.gain.low - half:
            return card, True
        tried.append((supported, known, bound, card))
    supported, known, bound, card = max(tried, key=lambda each: each[:3])
    return card, supported and (known or bound > 0 or bar.gain.low <= 0)


def _level(taught: Archive, terms: Callable[[Draft], Array], draft: Draft, other: Draft) -> bool:
    """Say whether the scores prefer a plainer card, or neither they nor the teacher mind it."""
    gaps = terms(draft) - terms(other)
    near = gaps.mean() <= COST + gaps.std() / len(gaps) ** 0.5
    return bool(gaps.mean() < 0 or (near and taught(other) > taught(draft) - COST))


def _tests_of(draft: Draft) -> set[Test]:
    return {test for line in draft for test in line.tests}
