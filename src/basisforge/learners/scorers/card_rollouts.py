"""Scoring cards by a comparison: in a simulator, in a model of the log, or by an estimator."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from basisforge.domains.meter import OutOfSteps
from basisforge.domains.simulator import Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.selection import is_clear
from basisforge.learners.cards.cuts import Cuts
from basisforge.learners.cards.objective import MARGIN, UNSUPPORTED, CardObjective, Rules
from basisforge.learners.cards.search import CardScorer
from basisforge.learners.cards.situations import Situations
from basisforge.learners.scorers.comparison import Comparison
from basisforge.learners.scorers.scorers import search_horizon
from basisforge.policy.card import Card
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.simulation.collectors import follow
from basisforge.solvers.training import Training

_ROUNDS = 6
_EPISODES = 5  # in a round
_LOGGED_STATES = 500
_OWN_STATES = 250  # from each round
_JITTER = 0.3  # of a column's deviation
_PROPOSALS = 600
_COMPILED_STEPS = 8_000_000  # that the search may simulate, which takes about a second
_PYTHON_STEPS = 200_000
_FULL_EFFORT = 10_000  # steps of a log, below which its model is worth less of a search
_PLAINLY = 0.15  # of the teacher's gain. A card so far behind the best gets no more episodes.
# Where every step counts, more of the states are kept.
_BUDGETED_STATES = 4_000  # the sample's latest, which are the teacher's own
_ROUND_SHARE = 0.03  # of the steps that are left


def regrets(teacher: Policy, observations: Array, legal: Array) -> tuple[Array, Array]:
    """Return each action's value less the teacher's choice's, and whether the log supports it.

    For a teacher that has no values, every other action loses 1.
    """
    if not isinstance(teacher, LinearPolicy):
        return legal * (np.eye(legal.shape[1])[teacher.choose(observations, legal)] - 1), legal
    values, allowed = teacher.values(observations), teacher.allowed(observations, legal)
    best = values.max(axis=1, where=allowed, initial=-np.inf, keepdims=True)
    return np.where(allowed, values - best, 0), allowed


class ByImitation(CardScorer):
    """Scores a card by its teacher's advantages alone, and spends few steps on its own states."""

    gain, simulated = 1.0, True

    def __init__(
        self,
        teacher: Policy,
        training: Training,
        simulator: Simulator | None,
        rng: np.random.Generator,
        steps: Array | slice = slice(-_BUDGETED_STATES, None),
    ) -> None:
        self._teacher, self._simulator, self._rng = teacher, simulator, rng
        self._data, self._gamma = training.transitions, training.gamma
        data = self._data
        seen, legal = data.observations[data.state], data.allowed()[data.state]
        self._cuts = Cuts.for_targets(data, lambda rows: regrets(teacher, seen[rows], legal[rows]))
        self._seen, self._legal = seen[steps], legal[steps]

    def card(self, rules: Rules) -> Card:
        return Card.of(self._data.schema, rules, self._gamma)

    def objectives(self, follower: Rules | None) -> list[CardObjective]:
        if self._simulator is not None:
            with suppress(OutOfSteps):
                self._visit(self._simulator, follower)
        self._objective = self._at(self._seen)
        columns = self._data.schema.columns
        amounts = [place for place in self._cuts.numbers if not columns[place].whole]
        if not (amounts and self.simulated):
            return [self._objective]
        jittered, spread = self._seen.copy(), np.nanstd(self._seen[:, amounts], axis=0)
        jittered[:, amounts] += self._rng.normal(0, _JITTER * spread, (len(jittered), len(amounts)))
        return [self._objective, self._at(jittered)]

    def _visit(self, simulator: Simulator, follower: Rules | None) -> None:
        if follower:
            steps = min(_ROUND_SHARE * simulator.meter.left, _BUDGETED_STATES / 2)
            self._follow(self.card(follower), simulator.within(steps), int(steps) + 1, int(steps))

    def _follow(self, policy: Policy, simulator: Simulator, episodes: int, states: int) -> None:
        visited = follow(policy, simulator, episodes, search_horizon(self._data), self._rng)
        own = visited.state[self._rng.permutation(len(visited))[:states]]
        self._seen = np.vstack([self._seen, visited.observations[own]])
        self._legal = np.vstack([self._legal, visited.allowed()[own]])

    def _at(self, seen: Array) -> CardObjective:
        losses, allowed = regrets(self._teacher, seen, self._legal)
        advantages = np.where(allowed, losses / (-losses.mean(where=allowed) or 1), -UNSUPPORTED)
        return CardObjective(Situations(self._cuts, seen, self._legal), advantages)

    def validation(self, rules: Rules) -> Array:
        return np.full(2, self._objective(rules))

    def vetted(self, cards: Iterable[Rules]) -> tuple[Rules, bool]:
        """Only the simulator can say that such a card will do."""
        return next(iter(cards)), True


class ByRollouts(ByImitation):
    def __init__(
        self,
        teacher: Policy,
        comparison: Comparison,
        rng: np.random.Generator,
        gamma: float,
        effort: float = 1,
    ) -> None:
        self._scorers, self._rollouts = comparison.scorers, comparison.rollouts
        data, self.simulated = comparison.training.transitions, comparison.simulated
        steps = rng.permutation(len(data))[: _LOGGED_STATES if self._rollouts else _BUDGETED_STATES]
        simulator = self._rollouts[0].simulator if self._rollouts else None
        super().__init__(teacher, comparison.training, simulator, rng, steps)
        unsupported = ~regrets(teacher, self._seen, self._legal)[1] & self._legal
        situations = Situations(self._cuts, self._seen, self._legal)
        self._penalty, self._best = CardObjective(situations, UNSUPPORTED * unsupported), -np.inf
        self._gamma, logged = gamma, data.returns(1 if self.simulated else gamma).mean()
        self.gain = abs(self._scorers.screening(teacher).mean() - logged) or 1.0
        effort *= 1 if self.simulated else np.clip(len(data) / _FULL_EFFORT, 0.25, 1)
        self.rounds = _ROUNDS if self._rollouts or self.simulated else 1
        self.proposals = int(_PROPOSALS * (min(effort, 1) if self.rounds > 1 else 0.1))
        self.restarts = int(max(effort, 1))
        compiled = all(each.compiled for each in self._rollouts)
        self._steps = effort * (_COMPILED_STEPS if compiled else _PYTHON_STEPS)

    def _visit(self, simulator: Simulator, follower: Rules | None) -> None:
        policy = self.card(follower) if follower else self._teacher
        self._follow(policy, simulator, _EPISODES, _OWN_STATES)

    def score(self, rules: Rules) -> float:
        card, penalty = self.card(rules), self._penalty(rules)
        few = self._scorers.search(card) / self.gain - penalty
        self._best = max(self._best, few.mean())
        if few.mean() < self._best - _PLAINLY:
            return float(few.mean() - _PLAINLY)
        if self._scorers.screening is self._scorers.search:
            return float(few.mean())
        return float(np.r_[few, self._scorers.screening(card) / self.gain - penalty].mean())

    def spent(self) -> float:
        return sum(each.spent for each in self._rollouts) / self._steps

    def validation(self, rules: Rules) -> Array:
        return self._scorers.validation(self.card(rules)) / self.gain - self._penalty(rules)

    def vetted(self, cards: Iterable[Rules]) -> tuple[Rules, bool]:
        rules = next(iter(cards))
        lead = self._scorers.validation(self._teacher) / self.gain - self.validation(rules)
        return rules, is_clear(lead, MARGIN)
