"""Double reinforcement learning (Kallus and Uehara, 2020): the estimate behind a verdict.

An episode's term is its start's fitted value, plus its steps' TD errors, each weighted by how
often the policy would take such a step. That is right if either the values or the weights are. For
one step it is augmented inverse propensity weighting (Robins, Rotnitzky and Zhao, 1994).
"""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from basisforge.estimation.covariates import standardised
from basisforge.estimation.estimator import Estimator
from basisforge.estimation.forest_chain import ForestChain
from basisforge.estimation.logged import FOLDS, Logged
from basisforge.estimation.overlap import Assessment, untried
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import Interval, robust_interval
from basisforge.policy.protocol import Policy

_ROUGH_TREES, _TREES = 8, 24


class Fitted(NamedTuple):
    values: Array  # for each observation, cross-fitted
    weights: Array  # each step's discounted visits in an episode of the policy
    terms: Array  # for each episode


class DoubleRL(Estimator):
    method = "double reinforcement learning"

    def __init__(self, logged: Logged) -> None:
        self.logged = logged

    def __call__(self, policy: Policy) -> Array:
        return self.fitted(self.logged.choices(policy)).terms

    def assess(self, policy: Policy, episodes: Array, usable: Array) -> Assessment:
        """Return the estimate with its overlap. Every `usable` episode gets a term."""
        _, weights, terms = self.fitted(choices := self.logged.choices(policy), usable)
        return Assessment(terms, weights, self.unsupported(choices, weights), self.bias, self.bias)

    def unsupported(self, choices: Array, weights: Array) -> Array:
        """Return each observation's share of a policy's decisions, where its choice is untried."""
        logged, data = self.logged, self.logged.data
        visits = np.zeros(len(choices))
        visits[data.next_state] = weights.clip(0) * logged.discounts
        visits[data.state[data.first_steps]] = 1 / data.episodes
        return visits / visits.sum() * untried(logged, choices)

    def unseen_event(self, weights: Array) -> float:
        """Return what one more step would add to an estimate, with a heavy weight and an outlier.

        Like the added trials of Agresti and Coull's interval, this keeps a rare outcome that a few
        weighty steps happened to miss from passing for impossible. It fades as they multiply.
        """
        weights = np.abs(weights)
        return float(np.sum(weights**3) / (weights @ weights or 1) * self._outlier)

    @cached_property
    def _outlier(self) -> float:
        """The log's largest surprise or, if that is less, three deviations of its rewards."""
        logged = self.logged
        largest = np.abs(logged.td_errors(self.behaviour.values)).max()
        return float(max(largest, 3 * np.std(logged.td_errors(logged.baseline))))

    def gain(self, fitted: Fitted, over: Fitted) -> Interval:
        gaps = self.logged.data.by_unit(fitted.terms - over.terms)
        return robust_interval(gaps, self.unseen_event(fitted.weights - over.weights))

    def fitted(self, choices: Array, usable: Array | None = None) -> Fitted:
        """Return the estimate for a policy that makes these choices, from the `usable` episodes.

        A policy agrees more often with the episodes that it learned from, and most of all with
        their lucky steps. So those must not share in the weights either.
        """
        logged, data = self.logged, self.logged.data
        usable = np.ones(data.episodes, bool) if usable is None else usable
        steps = np.flatnonzero((choices[data.state] == data.actions) & usable[data.episode])
        if not len(steps):
            return self.behaviour._replace(weights=np.zeros(len(data)))
        first = logged.baseline + logged.expected_errors(choices)
        guess = self.behaviour.values if logged.discounts.any() else first
        chances = logged.propensities[np.arange(len(choices)), choices]
        covariates = np.column_stack([logged.covariates, standardised(chances)])
        targets = logged.td_errors(guess) + (guess - first)[data.state]
        ratios = 1 / logged.probabilities[steps]
        return self._fitted(covariates, steps, ratios, first, targets, usable)

    @cached_property
    def behaviour(self) -> Fitted:
        """The estimate for the policy that wrote the log."""
        data = self.logged.data
        # Where every episode is recorded to its end, its own return needs no model.
        complete = (data.continued | data.terminated).all()
        return self._chained._replace(terms=self._returns) if complete else self._chained

    @cached_property
    def logged_values(self) -> Array:
        """Each episode's value under the log: the chain's term if that is sound and steadier."""
        terms = self.behaviour.terms
        return terms if not self.bias and terms.std() < self._returns.std() else self._returns

    @cached_property
    def bias(self) -> float:
        """How far the chain misses the log's own returns, if Hausman's (1978) test says it does."""
        gaps = self._returns - self._chained.terms
        return float(abs(gaps.mean()) * (abs(gaps.mean()) > 3 * gaps.std() / len(gaps) ** 0.5))

    @cached_property
    def _chained(self) -> Fitted:
        logged, data = self.logged, self.logged.data
        first = logged.baseline + logged.expected_errors()
        if not logged.discounts.any():
            return Fitted(
                first, logged.gamma**data.times / data.episodes, data.returns(logged.gamma)
            )
        targets, every = logged.to_come(logged.td_errors(first)), np.ones(data.episodes, bool)
        steps = np.arange(len(data))
        return self._fitted(logged.covariates, steps, np.ones(len(data)), first, targets, every)

    @cached_property
    def _returns(self) -> Array:
        """Each episode's return, with a fitted value, and its error, for what was cut off."""
        logged, data, (values, weights, _) = self.logged, self.logged.data, self._chained
        left = logged.gamma**data.times * logged.discounts * ~data.continued
        tails = left * values[data.next_state] + left.sum() * weights * logged.td_errors(values)
        return data.returns(logged.gamma) + np.bincount(data.episode, tails)

    def _fitted(
        self,
        covariates: Array,
        steps: Array,
        ratios: Array,
        first: Array,
        targets: Array,
        usable: Array,
    ) -> Fitted:
        """Add to the `first` values what a chain on these steps finds that they lack."""
        logged, data = self.logged, self.logged.data
        starts = data.state[data.first_steps[usable]]
        covariates = np.column_stack([covariates, standardised(first - logged.baseline)])
        linear, targets = _LinearSystem(logged, covariates, steps), targets[steps]
        grow = partial(ForestChain, logged, covariates, steps, ratios)
        if logged.discounts.any():
            # A few trees give rough values, which tell the others where to split.
            rough = grow(targets, _ROUGH_TREES)
            first = first + linear.values(rough.occupancy(starts), logged.td_errors(first)[steps])
            errors = logged.td_errors(first)[steps]
            later = rough.values(errors, cross_fitted=False)[data.next_state[steps]]
            targets = errors + logged.discounts[steps] * later
        chain = grow(targets, _TREES)
        visits = chain.occupancy(starts)
        if logged.discounts.any():
            first = first + self._shrunk(
                chain.values(errors, cross_fitted=True), steps, visits, errors
            )
        weights = np.zeros(len(data))
        weights[steps] = linear.balanced(visits, starts)
        corrections = np.bincount(data.episode, weights * logged.td_errors(first))
        return Fitted(
            first, weights, first[data.state[data.first_steps]] + len(starts) * corrections
        )

    def _shrunk(self, values: Array, steps: Array, visits: Array, errors: Array) -> Array:
        """Scale cross-fitted values by their own LSTD weight, which is 0 if they are only noise."""
        data = self.logged.data
        own = values[data.state[steps]]
        change = own - self.logged.discounts[steps] * values[data.next_state[steps]]
        return values * np.clip(
            (visits * own) @ errors / max((visits * own) @ change, 1e-300), 0, 1
        )


class _LinearSystem:
    """Weighted LSTD on the covariates. One side of it gives values, and the other weights.

    An effect that is linear, and too weak for trees to split on, then leaves no bias.
    """

    def __init__(self, logged: Logged, covariates: Array, steps: Array) -> None:
        before, after = logged.data.state[steps], logged.data.next_state[steps]
        self._terms = np.column_stack([np.ones(len(covariates)), covariates])
        self._folds, self._own_folds = logged.folds, logged.folds[before]
        self._before = self._terms[before]
        self._change = self._before - logged.discounts[steps, None] * self._terms[after]

    def values(self, weights: Array, rewards: Array) -> Array:
        """Return each observation's value, cross-fitted."""
        values = np.zeros(len(self._terms))
        for fold in range(FOLDS):
            others, rows = weights * (self._own_folds != fold), self._folds == fold
            fitted = np.linalg.solve(self._matrix(others), (others * rewards) @ self._before)
            values[rows] = self._terms[rows] @ fitted
        return values

    def balanced(self, weights: Array, starts: Array) -> Array:
        """Calibrate weights (Deville and Särndal, 1992) so that each covariate's flow adds up."""
        lacking = self._terms[starts].mean(axis=0) - weights @ self._change
        return weights * (1 + self._before @ np.linalg.solve(self._matrix(weights).T, lacking))

    def _matrix(self, weights: Array) -> Array:
        size = self._terms.shape[1]
        ridge = size * (weights @ weights) / weights.sum() if weights.any() else 1  # a step a term
        return (self._before.T * weights) @ self._change + ridge * np.eye(size)
