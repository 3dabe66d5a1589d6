"""The proposal: add, remove or mutate a rule, with Hastings factors that keep the chain exact.

The paper prints transition probabilities that do not leave the posterior stationary; these do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Protocol

from basisforge.features.logical import Condition, Formula, Rule, make_rule
from basisforge.learners.mhpi.graph import Graph, Representation, added, headers, mutated, removed

ADD, REMOVE, MUTATE, RETUNE = range(4)
MOVE_NAMES = ("add", "remove", "mutate", "retune")


class Suggestions(Protocol):
    """A distribution over rules to add."""

    def draw(self, rng: Random) -> Rule: ...

    def probability(self, rule: Rule) -> float: ...


class Move(NamedTuple):
    kind: int
    rule: Rule | None = None  # None too where the graph has no rule to remove or mutate
    recipe: int = 0


@dataclass(frozen=True)
class Proposal:
    primitives: Sequence[Condition]
    max_rules: int
    max_depth: int
    recipes: int = 1
    informed: float = 0.0  # the share of additions that `suggest` makes
    suggest: Callable[[Representation], Suggestions] | None = None

    def draw(self, state: Representation, rng: Random) -> Move:
        graph, kind = state.graph, rng.randrange(3 if self.recipes == 1 else 4)
        if kind == RETUNE:
            return Move(RETUNE, recipe=rng.randrange(self.recipes))
        if kind != ADD:
            options = headers(graph) if kind == REMOVE else graph
            return Move(kind, rng.choice(options) if graph else None)
        if self.suggest and rng.random() < self.informed:
            return Move(ADD, self.suggest(state).draw(rng))
        features: list[Formula] = [*self.primitives, *graph]
        if len(features) < 2:
            return Move(ADD)
        return Move(ADD, make_rule(rng.randrange(2), *rng.sample(features, 2)))

    def apply(self, state: Representation, move: Move) -> Representation | None:
        """Return the state after a move, or None for a move that counts as a rejection."""
        if move.kind == RETUNE:
            return Representation(state.graph, move.recipe)
        if move.rule is None or (move.kind == ADD and not self._fits(state.graph, move.rule)):
            return None
        graph = (added, removed, mutated)[move.kind](state.graph, move.rule)
        return None if graph is None else Representation(graph, state.recipe)

    def add_probability(self, state: Representation, rule: Rule) -> float:
        """Return the chance that an addition to `state` is this rule."""
        features = len(self.primitives) + len(state.graph)
        uniform = 1 / (features * (features - 1))
        if not self.suggest:
            return uniform
        return (1 - self.informed) * uniform + self.informed * self.suggest(state).probability(rule)

    def log_hastings_ratio(
        self, move: Move, before: Representation, after: Representation
    ) -> float:
        """Return log T(before | after) - log T(after | before)."""
        if move.kind == MUTATE or move.rule is None:
            return 0.0
        smaller, larger, sign = (before, after, 1) if move.kind == ADD else (after, before, -1)
        removal = 1 / len(headers(larger.graph))
        return sign * math.log(removal / self.add_probability(smaller, move.rule))

    def _fits(self, graph: Graph, rule: Rule) -> bool:
        return len(graph) < self.max_rules and rule.depth <= self.max_depth and rule not in graph
