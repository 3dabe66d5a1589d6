"""Spending a simulator's budget on the cards that a search found: race, tune, round, and race."""

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator
from basisforge.features.lines import size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import time_for
from basisforge.foundation.selection import simplest
from basisforge.learners.cards.annealing import plainest
from basisforge.learners.cards.objective import Rules
from basisforge.learners.cards.search import SearchResult
from basisforge.learners.cards.tuning import tuned
from basisforge.learners.scorers.choice import race
from basisforge.learners.scorers.scorers import RolloutScorer
from basisforge.policy.card import Card
from basisforge.simulation.rollouts import Rollouts

# These are shares of the steps that are left as each stage begins.
_FIRST_RACE = 0.4
_TUNING = 0.75
_EPISODES_A_CARD = 4  # that the first race can afford, which sets how many cards enter it
_MOST_CARDS = 48
_MOST_EPISODES = 400  # of one card in a race
_KEPT = 0.98  # of a card's actions, when its numbers are rounded


def best_in_trials(
    found: SearchResult, simulator: Simulator, length: float, rng: np.random.Generator
) -> Card:
    """`length` is that of a good policy's episode."""
    schema, situations = found.card.schema, found.situations

    def card(rules: Rules) -> Card:
        return Card.of(schema, rules, found.card.gamma)

    def rollouts(share: float) -> Rollouts:
        return Rollouts(simulator.within(share * simulator.meter.left), schema)

    def raced(cards: list[Rules], share: float) -> dict[Rules, Array]:
        episodes = RolloutScorer(rollouts(share), episode_seeds(rng, _MOST_EPISODES))
        return {
            cards[place]: each for place, each in race(list(map(card, cards)), episodes).items()
        }

    def rounded(rules: Rules) -> Rules:
        actions = card(rules).choose(situations.seen, situations.legal)

        def holds_up(other: Rules) -> bool:
            """A test that seldom decides may still matter, so it goes only if it never does."""
            kept = np.mean(card(other).choose(situations.seen, situations.legal) == actions)
            same = [len(line.tests) for line in other] == [len(line.tests) for line in rules]
            return bool(kept >= (_KEPT if same else 1))

        return plainest(rules, situations, holds_up)

    affordable = _FIRST_RACE * simulator.meter.left / length / _EPISODES_A_CARD
    with time_for("warm start"):
        last = raced(found.ranked[: int(np.clip(affordable, 2, _MOST_CARDS))], _FIRST_RACE)
    if len(last) < 2:
        return found.card
    best, tuning = max(last, key=lambda rules: last[rules].mean()), rollouts(_TUNING)

    def returns(rules: Rules, seed: Array) -> float:
        return float(tuning.run(card(rules), seed).returns[0])

    with time_for("search"):
        better = tuned(best, situations.cuts, situations.seen, returns, rng)
    finalists = [found.card.lines, rounded(better), better, rounded(best)]
    last = raced(sorted(dict.fromkeys(finalists), key=size_of), 1)
    return card(list(last)[simplest(list(last.values()))] if len(last) == 2 else best)
