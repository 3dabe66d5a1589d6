"""Spending a simulator's budget on the cards that a search found: race, tune, round, and race."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator
from basisforge.features.lines import size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, time_for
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
_RACES = 0.48  # among the cards that the searches found
_TUNING = 0.75
_EPISODES_A_CARD = 2  # that a race can afford, which sets how many cards enter it
_MOST_CARDS = 64
_MOST_EPISODES = 400  # of one card in a race
_PATIENCE = 2  # times a good policy's steps, after which an episode is cut off until the last race
_KEPT = 0.99  # of a card's actions, when its numbers are rounded


def best_in_trials(
    search: Callable[[Sequence[Rules]], SearchResult],
    searches: int,
    simulator: Simulator,
    length: float,
    rng: np.random.Generator,
) -> SearchResult:
    """Each search starts from the last race's winners. `length` is a good policy's episode's."""
    with time_for("warm start"):
        found = search(())
    schema, horizon = found.card.schema, math.ceil(_PATIENCE * length)

    def card(rules: Rules) -> Card:
        return Card.of(schema, rules, found.card.gamma)

    def rollouts(share: float) -> Rollouts:
        return Rollouts(simulator.within(share * simulator.meter.left), schema)

    def raced(cards: list[Rules], share: float, horizon: int | None) -> dict[Rules, Array]:
        episodes = RolloutScorer(rollouts(share), episode_seeds(rng, _MOST_EPISODES), horizon)
        return {cards[at]: each for at, each in race(list(map(card, cards)), episodes).items()}

    winners, floor = [found.card.lines], (1 - _RACES) * simulator.meter.left
    for turn in in_time(range(searches)):
        found = search(winners) if turn else found
        steps = (simulator.meter.left - floor) / (searches - turn)
        count = int(np.clip(steps / length / _EPISODES_A_CARD, 2, _MOST_CARDS))
        with time_for("warm start"):
            cards = list(dict.fromkeys([*winners, *found.ranked]))[:count]
            last = raced(cards, steps / max(simulator.meter.left, 1), horizon)
        if len(last) == 2:
            winners = sorted(last, key=lambda rules: -last[rules].mean())
    situations, tuning = found.situations, rollouts(_TUNING)

    def returns(rules: Rules, seed: Array) -> float:
        return float(tuning.run(card(rules), seed, horizon).returns[0])

    def rounded(rules: Rules) -> Rules:
        actions = card(rules).choose(situations.seen, situations.legal)

        def holds_up(other: Rules) -> bool:
            """A test that seldom decides may still matter, so it goes only if it never does."""
            kept = np.mean(card(other).choose(situations.seen, situations.legal) == actions)
            same = [len(line.tests) for line in other] == [len(line.tests) for line in rules]
            return bool(kept >= (_KEPT if same else 1))

        return plainest(rules, situations, holds_up)

    with time_for("search"):
        better = tuned(winners[0], situations.cuts, situations.seen, returns, rng)
    # The card of a single search was chosen on far more episodes than a race has.
    finalists = [*[found.card.lines] * (searches == 1), *map(rounded, (better, *winners))]
    last = raced(sorted(dict.fromkeys(finalists), key=size_of), 1, None)
    best = list(last)[simplest(list(last.values()))] if len(last) == 2 else finalists[0]
    return found._replace(card=card(best))
