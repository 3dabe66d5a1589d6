"""A card where episodes can be run, in a simulator or in an exact model of the log.

It first imitates the teacher on the states that it visits itself (DAgger: Ross, Gordon and Bagnell,
2011). The chain then goes on with the scorer's returns, and fresh episodes choose.
"""

from collections.abc import Callable
from functools import cache
from random import Random

import numpy as np

from basisforge.features.lines import size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, share_of_time
from basisforge.learners.card.annealing import Archive, anneal, bare_cards, plainest
from basisforge.learners.card.cuts import Cuts
from basisforge.learners.card.fallbacks import with_fallbacks
from basisforge.learners.card.imitation import Draft, Worth
from basisforge.learners.card.moves import CardProposal
from basisforge.learners.card.situations import Situations
from basisforge.learners.card.teaching import CLEARLY, COST, UNSUPPORTED, Found, cuts_for, regrets
from basisforge.learners.choice.comparison import Comparison
from basisforge.learners.choice.scorers import first_near_best, search_horizon
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.simulation.collectors import follow

_ROUNDS, _IMITATING, _LOGGED_STATES, _OWN_STATES = 6, 300, 500, 250
_CHAINS, _PROPOSALS, _FINALISTS = 4, 600, 2
_STEPS, _PYTHON_STEPS = 8_000_000, 200_000  # that the search may simulate
_PLAINLY = 0.15  # of the teacher's gain


def card_from_rollouts(
    teacher: LinearPolicy,
    comparison: Comparison,
    max_size: int,
    rng: Random,
    effort: float,
) -> Found:
    data, scorers, rollouts = (
        comparison.training.transitions,
        comparison.scorers,
        comparison.rollouts,
    )
    seen, legal = data.observations[data.state], data.allowed()[data.state]
    losses, allowed = regrets(teacher, seen, legal)
    cuts, draws = cuts_for(data, [losses, allowed]), np.random.default_rng(rng.getrandbits(63))
    steps = draws.permutation(len(data))[:_LOGGED_STATES]
    states, masks = [seen[steps]], [legal[steps]]

    def card(draft: Draft) -> Card:
        return Card.of(data.schema, draft, teacher.gamma)

    def proposal(sweeps: float) -> CardProposal:
        observations, flags = np.vstack(states), np.vstack(masks)
        worths, supported = regrets(teacher, observations, flags)
        unit = -worths.mean(where=supported) or 1
        worths = np.where(supported, worths / unit, -UNSUPPORTED) / len(flags)
        worth = Worth(Situations(cuts, observations, flags), worths)
        return CardProposal(cuts, worth, COST, max_size, data.legal is not None, sweeps)

    unsupported = Worth(Situations(cuts, seen[steps], legal[steps]), ~allowed[steps] / len(steps))
    gain = (
        abs(
            scorers.screening(teacher).mean()
            - data.returns(1 if comparison.simulated else teacher.gamma).mean()
        )
        or 1.0
    )
    archive = Archive(
        _two_stage(card, comparison, gain, lambda draft: UNSUPPORTED * unsupported(draft))
    )
    follower: LearnedPolicy = teacher
    starts = bare = list(bare_cards(cuts))
    for _ in in_time(range(_ROUNDS * bool(rollouts) or 1)):
        if rollouts:
            visited = follow(follower, rollouts[0].simulator, 5, search_horizon(data), draws)
            own = visited.state[draws.permutation(len(visited))[:_OWN_STATES]]
            states.append(visited.observations[own])
            masks.append(visited.allowed()[own])
        moves = proposal(0.7)
        taught = Archive(moves.worth)
        for start in (rng.choice(bare), max(starts, key=taught)):
            with share_of_time(0.05):
                anneal(taught, moves, start, COST, int(_IMITATING * effort), rng)
        starts = taught.path()
        follower = card(taught.best(COST))
        for draft in starts:
            archive(draft)
    budget = effort * (_STEPS if all(each.compiled for each in rollouts) else _PYTHON_STEPS)
    first, moves = sum(each.spent for each in rollouts), proposal(0.2)
    for chain in range(_CHAINS):
        limit = first + budget * (chain + 1) / _CHAINS

        def spent(limit: float = limit) -> bool:
            return sum(each.spent for each in rollouts) > limit

        # The earlier a chain, the smaller the card that it starts from.
        cost = COST * 2 ** (_CHAINS - 1 - chain)
        proposals = int(_PROPOSALS * (effort if rollouts else 0.1))
        with share_of_time(1 / (_CHAINS + 1 - chain)):  # with a share left for the choice
            anneal(archive, moves, archive.best(cost), COST, proposals, rng, spent)
    found = _chosen(archive, card, teacher, comparison, cuts, gain, unsupported)
    if comparison.simulated:  # there the card was tested as it is
        return found
    worths = np.where(allowed, losses, losses.min() - 1)
    return found._replace(card=with_fallbacks(found.card, seen, legal, worths, max_size))


def _two_stage(
    card: Callable[[Draft], Card],
    comparison: Comparison,
    gain: float,
    penalty: Callable[[Draft], float],
) -> Callable[[Draft], float]:
    """Return scores in units of the teacher's gain. A plainly poor card gets few episodes."""
    best = -np.inf

    def score(draft: Draft) -> float:
        nonlocal best
        policy, lost = card(draft), penalty(draft)
        few = comparison.scorers.search(policy) / gain - lost
        best = max(best, few.mean())
        if few.mean() < best - _PLAINLY:
            return float(few.mean() - _PLAINLY)
        return float(
            np.concatenate([few, comparison.scorers.screening(policy) / gain - lost]).mean()
        )

    return score


def _chosen(
    archive: Archive,
    card: Callable[[Draft], Card],
    teacher: LinearPolicy,
    comparison: Comparison,
    cuts: Cuts,
    gain: float,
    unsupported: Worth,
) -> Found:
    """Take the smallest card that fresh episodes cannot tell from the best, and round it."""

    @cache
    def validated(draft: Draft) -> Array:
        return comparison.scorers.validation(card(draft)) / gain - UNSUPPORTED * unsupported(draft)

    path = archive.path(_FINALISTS)
    priced = [validated(draft) - COST * size_of(draft) for draft in path]
    draft = path[first_near_best(priced, 1.0, np.zeros(len(path)))]
    bar = validated(draft).mean() - COST / 2
    draft = plainest(draft, cuts, lambda other: bool(validated(other).mean() >= bar))
    lead = comparison.scorers.validation(teacher) / gain - validated(draft)
    better = lead.mean() > 2 * lead.std() / len(lead) ** 0.5 + CLEARLY
    sizes = {
        size_of(each): max(validated(d).mean() for d in path if size_of(d) == size_of(each))
        for each in path
    }
    return Found(
        card(draft), [(size, float(score * gain)) for size, score in sizes.items()], bool(better)
    )
