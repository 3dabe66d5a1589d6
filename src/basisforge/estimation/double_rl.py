"""Double reinforcement learning (Kallus and Uehara, 2020): the estimate for several steps.

An episode's term is its start's value, plus its steps' TD errors, each weighted by how often the
policy would take such a step. That is right if either the values or the weights are.
"""

import hashlib
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basisforge.estimation.assessment import Assessment, variance_shortfall
from basisforge.estimation.checks import (
    Stretch,
    disagreement,
    extrapolation,
    lost_to_follow_up,
    per_decision_terms,
    thinly_checked,
    walking_out,
)
from basisforge.estimation.estimator import Estimator
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.estimation.nuisances.table import CountTable
from basisforge.estimation.nuisances.values import ForestValues, OutOfFold
from basisforge.estimation.overlap import untried
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import Interval, by_unit, robust_interval
from basisforge.policy.protocol import Policy

_REMEMBERED = 6  # policies' models


class Fitted(NamedTuple):
    values: Array  # for each observation
    weights: Array  # each step's discounted visits in an episode of the policy
    terms: Array  # for each episode


def double_rl_terms(nuisances: Nuisances, values: Array, weights: Array, episodes: int) -> Array:
    """Return each episode's term, where the weights are spread over so many episodes."""
    data = nuisances.data
    corrections = np.bincount(data.episode, weights * nuisances.td_errors(values))
    return values[data.state[data.first_steps]] + episodes * corrections


class DoubleRL(Estimator):
    def __init__(self, nuisances: Nuisances) -> None:
        self.nuisances, self._every = nuisances, np.ones(nuisances.data.episodes, bool)
        self._known: dict[bytes, OutOfFold] = {}

    @property
    def method(self) -> str:
        return "double reinforcement learning" + " on the table of counts" * bool(self._table)

    def __call__(self, policy: Policy) -> Array:
        return self.fitted(self.nuisances.choices(policy)).terms

    def fitted(self, choices: Array | None, usable: Array | None = None) -> Fitted:
        """Return the estimate for a policy with these choices, or with None for the logging policy.

        A policy agrees more often with the episodes that it learned from, and most of all with
        their lucky steps. So only the `usable` episodes share in the weights.
        """
        nuisances, data = self.nuisances, self.nuisances.data
        usable = self._every if usable is None else usable
        if nuisances.discounts.any():
            if self._table:
                return self._fitted(*self._table.solved(choices, usable), usable)
            return self._fitted(*self._forests.solved(self._models(choices), usable), usable)
        values = nuisances.mean_rewards if choices is None else nuisances.expected_rewards(choices)
        weights = self._ratios(choices) * (data.times == 0) * usable[data.episode] / usable.sum()
        return self._fitted(values, weights, usable)

    def assess(self, policy: Policy, episodes: Array, usable: Array) -> Assessment:
        """Return the estimate after its checks. Every `usable` episode gets a term."""
        choices = self.nuisances.choices(policy)
        fitted, stretch = self.fitted(choices, usable), Stretch()
        if self._smooths:
            fitted, stretch = self._refined(choices, fitted, usable)
            stretch = stretch.joined(thinly_checked(fitted.weights, self.nuisances.reward_errors))
        stretch = stretch.joined(self._against_whole_episodes(choices, fitted, usable))
        unsupported = self.unsupported(choices, fitted.weights, usable)
        doubt = self.doubt(choices, fitted.weights)
        return Assessment(fitted.terms, fitted.weights, unsupported, *stretch, doubt)

    def doubt(self, choices: Array, weights: Array) -> str | None:
        """Say how a policy goes beyond the log, if it does."""
        leaves = self._smooths and (
            walking_out(self.nuisances, self._ratios(choices)) or extrapolation(weights)
        )
        return leaves or lost_to_follow_up(self.nuisances, weights)

    @property
    def _smooths(self) -> bool:
        return bool(self.nuisances.discounts.any()) and not self._table

    def _refined(self, choices: Array, fitted: Fitted, usable: Array) -> tuple[Fitted, Stretch]:
        """Lepski's method (Su, Srinath and Krishnamurthy, 2020), by which resolutions must agree.

        If a coarser model gives another answer, the trees are grown again for this policy. If that
        moves the answer too, the interval is stretched by as much again.
        """
        nuisances, models = self.nuisances, self._models(choices)
        coarse = self._fitted(*self._forests.solved(models, usable, coarse=True), usable)
        if not any(disagreement(nuisances, fitted.terms, coarse.terms, usable)):
            return fitted, Stretch()
        finer = self._fitted(*self._forests.solved(self._models(choices, models), usable), usable)
        return finer, disagreement(nuisances, fitted.terms, finer.terms, usable)

    def _against_whole_episodes(
        self, choices: Array | None, fitted: Fitted, usable: Array
    ) -> Stretch:
        """The per-decision estimate is noisy, but does not assume that a row is enough."""
        check = per_decision_terms(self.nuisances, fitted.values, self._ratios(choices))
        return disagreement(self.nuisances, fitted.terms, check, usable)

    def unsupported(self, choices: Array, weights: Array, usable: Array | None = None) -> Array:
        """Return each observation's share of a policy's decisions, where its choice is untried."""
        nuisances, data = self.nuisances, self.nuisances.data
        visits, flags = np.zeros(len(choices)), untried(nuisances, choices)
        visits[data.next_state] = weights.clip(0) * nuisances.discounts * nuisances.staying
        visits[data.state[data.first_steps]] = 1 / data.episodes
        if nuisances.discounts.any() and self._table:
            flags |= self._table.lacks(choices, self._every if usable is None else usable)
        return visits / visits.sum() * flags

    def extra_standard_error_of(self, weights: Array) -> float:
        return variance_shortfall(weights, self.nuisances.reward_errors)

    def gain(self, fitted: Fitted, over: Fitted) -> Interval:
        units = self.nuisances.units[self.nuisances.data.first_steps]
        extra = self.extra_standard_error_of(fitted.weights - over.weights)
        return robust_interval(by_unit(fitted.terms - over.terms, units), extra)

    @cached_property
    def logging(self) -> Fitted:
        """The logging policy's estimate. An episode that is recorded to its end needs no model."""
        nuisances, data, fitted = self.nuisances, self.nuisances.data, self.fitted(None)
        if not self._is_complete:
            return fitted
        weights = nuisances.gamma**data.times / data.episodes
        return Fitted(fitted.values, weights, data.returns(nuisances.gamma))

    @cached_property
    def behaviour(self) -> Assessment:
        nuisances, (_, weights, terms) = self.nuisances, self.logging
        stretch = self._against_whole_episodes(None, self.logging, self._every)
        doubt = lost_to_follow_up(nuisances, weights)
        return Assessment(terms, weights, np.zeros(len(nuisances.in_play)), *stretch, doubt)

    @property
    def _is_complete(self) -> bool:
        return bool((self.nuisances.data.continued | self.nuisances.data.terminated).all())

    @cached_property
    def _table(self) -> CountTable | None:
        table = CountTable(self.nuisances)
        return table if table.is_filled else None

    @cached_property
    def _forests(self) -> ForestValues:
        return ForestValues(self.nuisances)

    def _models(self, choices: Array | None, earlier: OutOfFold | None = None) -> OutOfFold:
        if choices is None:
            return self._forests.logging
        key = hashlib.sha256(choices.tobytes()).digest() + bytes([earlier is None])
        if key not in self._known:
            self._known = dict(list(self._known.items())[-_REMEMBERED:])
            self._known[key] = self._forests.of(choices, earlier)
        return self._known[key]

    def _ratios(self, choices: Array | None) -> Array:
        data = self.nuisances.data
        if choices is None:
            return np.ones(len(data))
        return (choices[data.state] == data.actions) / self.nuisances.probabilities

    def _fitted(self, centred: Array, weights: Array, usable: Array) -> Fitted:
        values = self.nuisances.baseline + centred
        return Fitted(
            values, weights, double_rl_terms(self.nuisances, values, weights, usable.sum())
        )
