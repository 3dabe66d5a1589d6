"""Scoring cards by a comparison: in a simulator, in a model of the log, or by an estimator."""

from collections.abc import Iterable

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.selection import is_clear
from basisforge.learners.cards.cuts import Cuts
from basisforge.learners.cards.objective import MARGIN, UNSUPPORTED, CardObjective, Rules
from basisforge.learners.cards.search import CardScorer
from basisforge.learners.cards.situations import Situations
from basisforge.learners.scorers.comparison import Comparison
from basisforge.learners.scorers.scorers import Scorers, search_horizon
from basisforge.policy.card import Card
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.simulation.collectors import follow
from basisforge.solvers.training import Training

_ROUNDS = 6
_EPISODES = 5  # in a round
_LOGGED_STATES = 500
_OWN_STATES = 250  # from each round
_PROPOSALS = 600
_COMPILED_STEPS = 8_000_000  # that the search may simulate, which takes about a second
_PYTHON_STEPS = 200_000
_FULL_EFFORT = 10_000  # steps of a log, below which its model is worth less of a search
_RECENT = 3_000  # steps, which are the latest teacher's own
_PLAINLY = 0.15  # of the teacher's gain. A card so far behind the best gets no more episodes.


def regrets(teacher: LinearPolicy, observations: Array, legal: Array) -> tuple[Array, Array]:
    """Return each action's value less the teacher's choice's, and whether the log supports it."""
    values, allowed = teacher.values(observations), teacher.allowed(observations, legal)
    best = values.max(axis=1, where=allowed, initial=-np.inf, keepdims=True)
    return np.where(allowed, values - best, 0), allowed


class ByRollouts(CardScorer):
    def __init__(
        self, teacher: LinearPolicy, comparison: Comparison, rng: np.random.Generator
    ) -> None:
        self._teacher, self._rng, self._best = teacher, rng, -np.inf
        self._scorers, self._rollouts = comparison.scorers, comparison.rollouts
        self._data = data = comparison.training.transitions
        seen, legal = data.observations[data.state], data.allowed()[data.state]
        losses, allowed = regrets(teacher, seen, legal)
        self._cuts = Cuts.for_targets(data, [losses, allowed])
        steps = rng.permutation(len(data))[:_LOGGED_STATES]
        self._seen, self._legal = seen[steps], legal[steps]
        situations = Situations(self._cuts, self._seen, self._legal)
        self._penalty = CardObjective(situations, UNSUPPORTED * ~allowed[steps])
        self.simulated = comparison.simulated
        logged = data.returns(1 if self.simulated else teacher.gamma).mean()
        self.gain = abs(self._scorers.screening(teacher).mean() - logged) or 1.0
        effort = 1 if self.simulated else np.clip(len(data) / _FULL_EFFORT, 0.25, 1)
        self.rounds = _ROUNDS if self._rollouts else 1
        self.proposals = int(_PROPOSALS * (effort if self._rollouts else 0.1))
        compiled = all(each.compiled for each in self._rollouts)
        self._steps = effort * (_COMPILED_STEPS if compiled else _PYTHON_STEPS)

    def card(self, rules: Rules) -> Card:
        return Card.of(self._data.schema, rules, self._teacher.gamma)

    def objective(self, follower: Rules | None) -> CardObjective:
        for rollouts in self._rollouts[:1]:
            policy = self.card(follower) if follower else self._teacher
            horizon = search_horizon(self._data)
            visited = follow(policy, rollouts.simulator, _EPISODES, horizon, self._rng)
            own = visited.state[self._rng.permutation(len(visited))[:_OWN_STATES]]
            self._seen = np.vstack([self._seen, visited.observations[own]])
            self._legal = np.vstack([self._legal, visited.allowed()[own]])
        self._spent_before = sum(each.spent for each in self._rollouts)
        losses, allowed = regrets(self._teacher, self._seen, self._legal)
        advantages = np.where(allowed, losses / (-losses.mean(where=allowed) or 1), -UNSUPPORTED)
        return CardObjective(Situations(self._cuts, self._seen, self._legal), advantages)

    def score(self, rules: Rules) -> float:
        card, penalty = self.card(rules), self._penalty(rules)
        few = self._scorers.search(card) / self.gain - penalty
        self._best = max(self._best, few.mean())
        if few.mean() < self._best - _PLAINLY:
            return float(few.mean() - _PLAINLY)
        return float(np.r_[few, self._scorers.screening(card) / self.gain - penalty].mean())

    def spent(self) -> float:
        return (sum(each.spent for each in self._rollouts) - self._spent_before) / self._steps

    def validation(self, rules: Rules) -> Array:
        return self._scorers.validation(self.card(rules)) / self.gain - self._penalty(rules)

    def vetted(self, cards: Iterable[Rules]) -> tuple[Rules, bool]:
        rules = next(iter(cards))
        lead = self._scorers.validation(self._teacher) / self.gain - self.validation(rules)
        return rules, is_clear(lead, MARGIN)


def by_regret(teacher: LinearPolicy, whole: Training) -> Comparison:
    """A policy loses the sum of its actions' regrets (Kakade and Langford, 2002)."""
    recent = whole.transitions.select(slice(max(len(whole.transitions) - _RECENT, 0), None))
    seen, legal = recent.observations[recent.state], recent.allowed()[recent.state]
    losses, length = regrets(teacher, seen, legal)[0], len(recent) / recent.episodes
    level = recent.returns(teacher.gamma).mean() - length * losses.mean()

    def score(policy: Policy) -> Array:
        return level + length * losses[np.arange(len(seen)), policy.choose(seen, legal)]

    training = Training(recent, teacher.gamma)
    return Comparison(training, training, Scorers(score, score, score), "regret")
