"""Scoring cards on a log whose dynamics are random.

They imitate the teacher's advantages, which are smooth. Doubly robust scores (Athey and Wager,
2021) then say how many numbers the log can tell to be worth having.
"""

import itertools
from collections.abc import Iterable

import numpy as np

from basisforge.estimation.overlap import UNTRIED, untried
from basisforge.foundation.arrays import Array
from basisforge.foundation.selection import is_clear
from basisforge.learners.cards.cuts import Cuts
from basisforge.learners.cards.exact_tree import TreeSearch
from basisforge.learners.cards.objective import MARGIN, UNSUPPORTED, CardObjective, Rules
from basisforge.learners.cards.search import CardScorer
from basisforge.learners.cards.situations import Situations
from basisforge.learners.scorers.safety import Safety, safest
from basisforge.learners.teachers.advantages import Improvement
from basisforge.learners.teachers.stacking import stacked_advantages
from basisforge.policy.card import Card

_VETTED = 3  # cards at most, since each needs models of its own
_WIDER = 3  # times as uncertain as its teacher, past which a card's gain counts as unknown


class ByAdvantages(CardScorer):
    def __init__(self, teaching: Improvement) -> None:
        self._teaching, self._data = teaching, teaching.problem.transitions
        data, nuisances = self._data, teaching.estimator.nuisances
        self._seen, self._legal = data.observations[data.state], data.allowed()[data.state]
        self._allowed = teaching.policy.allowed(self._seen, self._legal)
        actions = (np.full(len(data.observations), a) for a in range(len(data.schema.actions)))
        flags = np.column_stack([untried(nuisances, each)[data.state] for each in actions])
        self._untried = flags & ~self._allowed
        self._score(teaching.policy.values(self._seen))
        cuts = Cuts.for_targets(data, lambda rows: (self._smooth[rows], self._robust[rows]))
        self._situations = Situations(cuts, self._seen, self._legal)
        if teaching.bases:
            self._score(stacked_advantages(teaching, teaching.bases, TreeSearch(self._situations)))

    def _score(self, values: Array) -> None:
        """Set each action's advantage and doubly robust score, as shares of the most to be had."""
        data, nuisances, allowed = self._data, self._teaching.estimator.nuisances, self._allowed
        taken = np.arange(len(data)), data.actions
        best = values.max(axis=1, where=allowed, initial=-np.inf, keepdims=True)
        smooth = allowed * (values - best)
        # Where the teacher has too few steps to go by, an action is one usual mistake below all.
        mistake = smooth.sum() / max(np.count_nonzero(smooth), 1) or -np.std(data.rewards)
        smooth = np.where(allowed, smooth, smooth.min(axis=1, keepdims=True) + mistake)
        smooth -= (smooth * nuisances.propensities[data.state]).sum(axis=1, keepdims=True)
        robust = smooth.copy()
        robust[taken] += (data.rewards - smooth[taken]) / nuisances.probabilities
        error = float(np.std(data.rewards) / len(data) ** 0.5)
        unit = max(smooth.max(axis=1, where=allowed, initial=-np.inf).mean(), error) or 1.0
        self.gain = unit * len(data) / data.episodes
        self._smooth = np.where(self._untried, -UNSUPPORTED, smooth / unit)
        self._robust = np.where(self._untried, -UNSUPPORTED, robust / unit)

    def card(self, rules: Rules) -> Card:
        return Card.of(self._data.schema, rules, self._teaching.policy.gamma)

    def objectives(self, follower: Rules | None) -> list[CardObjective]:
        return [CardObjective(self._situations, self._smooth)]

    def validation(self, rules: Rules) -> Array:
        chosen, units = self.card(rules).choose(self._seen, self._legal), self._data.units
        scores = self._robust[np.arange(len(chosen)), chosen]
        return np.bincount(units, scores) * (units.max() + 1) / len(chosen)

    def vetted(self, cards: Iterable[Rules]) -> tuple[Rules, bool]:
        chained = self._teaching.estimator.nuisances.is_chained
        rules, supported = self._safest(cards) if chained else (next(iter(cards)), True)
        # The teacher's own scores are of choices that were made out of fold.
        steps, theirs = self._teaching.held_out
        own = self.card(rules).choose(self._seen[steps], self._legal[steps])
        unknown = self._untried[steps, own]
        gaps = ~unknown * (self._robust[steps, theirs] - self._robust[steps, own])
        units = np.unique_inverse(self._data.units[steps])[1]
        lead = np.bincount(units, gaps) * (units.max() + 1) / len(steps)
        supported &= chained or unknown.mean() <= UNTRIED
        return rules, is_clear(lead, MARGIN) or not supported

    def _safest(self, cards: Iterable[Rules]) -> tuple[Rules, bool]:
        """A card may agree with its teacher on nearly every logged row, and still drift away."""
        estimator = self._teaching.estimator
        bar = Safety.of(self._teaching.policy, estimator.logging, estimator)

        def is_known(own: Safety) -> bool:
            return own.gain.value - own.bound <= _WIDER * (bar.gain.value - bar.bound)

        def suffices(_: Rules, own: Safety) -> bool:
            return is_known(own) and own.gain.low >= 2 * bar.gain.low - bar.gain.value

        few = itertools.islice(cards, _VETTED)
        tried = ((each, Safety.of(self.card(each), estimator.logging, estimator)) for each in few)
        rules, own = safest(tried, suffices)
        return rules, own.supported and (is_known(own) or own.bound > 0 or bar.gain.low <= 0)
