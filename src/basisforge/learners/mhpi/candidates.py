"""From a representation to its policy and score, with each result kept."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from basisforge.features.logical import AND, Condition, Formula, LogicalFeatures
from basisforge.features.rows import SparseRows, action_values
from basisforge.foundation.arrays import Array
from basisforge.learners.mhpi.graph import Representation
from basisforge.learners.scorers.scorers import Scorer
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.problem import Batch, greedy_targets
from basisforge.solvers.recipes import Recipe
from basisforge.solvers.training import Training


class Candidate(NamedTuple):
    state: Representation
    weights: Array
    converged: bool
    iterations: int
    returns: Array
    score: float


class Candidates:
    """Evaluates representations over one sample."""

    def __init__(
        self,
        training: Training,
        primitives: LogicalFeatures,
        recipes: Sequence[Recipe],
        scorer: Scorer,
        every_iterate: bool = True,
    ) -> None:
        self.training = training
        self.primitives = primitives
        self.batch = training.merged(primitives)
        self.recipes, self._scorer, self._every_iterate = recipes, scorer, every_iterate
        self.slots = cast(SparseRows, self.batch.rows).slots
        self._sampled = self.slots[np.unique(self.batch.steps.state)]
        self._truth: dict[Formula, int] = {}
        self._aliases: dict[Representation, Candidate] = {}
        self.evaluator: Callable[[Representation], Candidate] = self.evaluate
        self.known: dict[Representation, Candidate] = {}

    def __getitem__(self, state: Representation) -> Candidate:
        if state not in self._aliases:
            effective = self.effective(state)
            if effective not in self.known:
                self.known[effective] = self.evaluator(effective)
            self._aliases[state] = self.known[effective]
        return self._aliases[state]

    def effective(self, state: Representation) -> Representation:
        """Drop the unused rules that hold for no sample. Their weights would be exactly zero."""
        needed: set[Formula] = set()
        for rule in reversed(state.graph):
            if rule in needed or self.truth(rule):
                needed.update((rule, *rule.operands))
        return Representation(tuple(r for r in state.graph if r in needed), state.recipe)

    def truth(self, node: Formula) -> int:
        """Return a bit for each sampled observation, set where the node holds."""
        if node not in self._truth:
            if isinstance(node, Condition):
                slots = self._sampled[:, node.column]
                bits = int.from_bytes(
                    np.packbits((node.first <= slots) & (slots <= node.last)).tobytes()
                )
            else:
                left, right = self.truth(node.left), self.truth(node.right)
                bits = left & right if node.operator == AND else left | right
            self._truth[node] = bits
        return self._truth[node]

    def evaluate(self, state: Representation) -> Candidate:
        """Solve, and keep the iteration that scores best, since the last need not be."""
        features, best = self.primitives.with_rules(state.graph), None
        recipe = self.recipes[state.recipe]
        solutions = list(recipe.iterates([self.batch_for(features)], features.k))
        for solution in (
            solutions if self._every_iterate or recipe.solver == "lspi" else solutions[-1:]
        ):
            returns = self._scorer(self.training.policy(features, solution.weights))
            score = float(returns.sum()) / len(returns)
            if best is None or score >= best.score:
                best = Candidate(state, *solution, returns, score)
        assert best is not None
        return best

    def td_errors(self, state: Representation) -> Array:
        batch = self.batch_for(self.primitives.with_rules((found := self[state]).state.graph))
        training = self.recipes[state.recipe].training
        values, steps = action_values(batch.rows, found.weights), batch.steps
        targets = greedy_targets(values, batch.next_allowed, steps, training.gamma, training.bounds)
        return targets - values[steps.state, steps.actions]

    def batch_for(self, features: LogicalFeatures) -> Batch:
        rows = features.extend(self.slots)
        return Batch(rows, rows, self.batch.next_allowed, self.batch.steps)

    def policy(self, candidate: Candidate, whole: Training | None = None) -> LinearPolicy:
        """Return a candidate's policy, solved again if `whole` has steps that were held out."""
        features = self.primitives.with_rules(candidate.state.graph)
        weights = candidate.weights
        if whole and whole is not self.training:
            recipe = self.recipes[candidate.state.recipe]
            training = Training(
                whole.transitions, recipe.training.gamma, whole.support, whole.weights
            )
            recipe = recipe._replace(training=training, iterations=candidate.iterations)
            *_, (weights, _, _) = recipe.iterates(training.batches(features), features.k)
        return self.training.policy(features, weights)
