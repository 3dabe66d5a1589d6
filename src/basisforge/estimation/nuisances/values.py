"""Values and weights where observations do not repeat: a linear model, and forests on the rest."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basisforge.estimation.nuisances.dynamics import Chains, Dynamics
from basisforge.estimation.nuisances.folds import FOLDS
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.estimation.screening import standardised
from basisforge.foundation.arrays import Array

_NEARLY_ALWAYS = 0.99  # of the steps, at which a clock goes up


class OutOfFold(NamedTuple):
    """Arrays with a row for each observation, but for `ratios`."""

    ratios: Array  # of each step's action's chance under the policy, to that in the log
    rewards: Array  # the expected ones, as covariates
    values: Array  # linear ones, what the fine and the coarse chain add, and any others
    densities: Array  # the discounted visits for each logged step, by the fine and the coarse chain
    by_fold: list[Array]  # each fold's finest values, at every observation


class ForestValues:
    def __init__(self, nuisances: Nuisances) -> None:
        self._nuisances, data = nuisances, nuisances.data
        self._dynamics = [Dynamics(nuisances, fold) for fold in range(FOLDS)]
        self._starts = data.state[data.first_steps]
        numbers = nuisances.spread(nuisances.covariates.numbers)
        # Past the end of the record a clock has no logged value, under any policy.
        followed = (nuisances.discounts > 0) & ~nuisances.censored
        before, after = numbers[data.state[followed]], numbers[data.next_state[followed]]
        clocks = np.sum(after > before, axis=0) > _NEARLY_ALWAYS * followed.sum()
        self._numbers = numbers[:, ~clocks | nuisances.ends_by_clock]
        sources = nuisances.encoding.sources
        own = np.flatnonzero((sources < data.schema.width) & ~clocks[: len(sources)])
        self._balanced = numbers[:, own]

    @cached_property
    def logging(self) -> OutOfFold:
        chains = [each.logging_chains for each in self._dynamics]
        nuisances = self._nuisances
        return self._out_of_fold(chains, np.ones(len(nuisances.data)), [nuisances.mean_rewards])

    def of(self, choices: Array, earlier: OutOfFold | None = None) -> OutOfFold:
        """Return a policy's models. With `earlier` ones, the trees are grown for those values."""
        nuisances, data = self._nuisances, self._nuisances.data
        values = earlier.by_fold if earlier else [None] * FOLDS
        chains = [
            each.chains(choices, own) for each, own in zip(self._dynamics, values, strict=True)
        ]
        ratios = (choices[data.state] == data.actions) / nuisances.probabilities
        means = nuisances.mean_rewards
        found = self._out_of_fold(
            chains, ratios, [means, nuisances.expected_rewards(choices) - means]
        )
        # Where actions change little, the log's own values are the best guess: all steps fit them.
        return found._replace(values=np.column_stack([found.values, self._logging_values]))

    @cached_property
    def _logging_values(self) -> Array:
        return self.solved(self.logging, np.ones(self._nuisances.data.episodes, bool))[0]

    def _out_of_fold(
        self, chains: Sequence[Chains], ratios: Array, rewards: list[Array]
    ) -> OutOfFold:
        nuisances, data = self._nuisances, self._nuisances.data
        known = standardised(np.column_stack(rewards))
        terms = _with_constant(self._numbers, known)
        if nuisances.ends_by_clock:  # what a column is worth depends on the time that is left
            left = np.log1p(data.longest - nuisances.per_observation(data.times, 1))
            terms = np.hstack([terms, terms * standardised(left)[:, None].astype(np.float32)])
        values, densities, by_fold = np.zeros((len(terms), 3)), np.zeros((len(terms), 2)), []
        for fold, (dynamics, pair) in enumerate(zip(self._dynamics, chains, strict=True)):
            rows, steps = nuisances.folds == fold, dynamics.steps
            found = np.column_stack([chain.density_ratios(self._starts) for chain in pair])
            weights = np.zeros(len(data))
            weights[steps] = (found[data.state, 0] * ratios)[steps]
            linear = _LSTD(nuisances, terms, weights).values()
            errors = (nuisances.centred_rewards + nuisances.changes(linear))[steps]
            own = np.column_stack([linear, *(chain.values(errors) for chain in pair)])
            values[rows], densities[rows] = own[rows], found[rows] * len(steps) / len(data)
            by_fold.append(own[:, 0] + own[:, 1])
        return OutOfFold(ratios, known, values, densities, by_fold)

    def solved(self, models: OutOfFold, usable: Array, coarse: bool = False) -> tuple[Array, Array]:
        """Return centred values, and the `usable` episodes' weights.

        The values are the mixture of the out-of-fold ones that best meets the Bellman equation.
        The weights are calibrated (Deville and Särndal, 1992), so that the flow of each column and
        of those values adds up. Only these few coefficients see every fold.
        """
        nuisances, weights = self._nuisances, self._weights(models, usable, coarse)
        members = np.delete(models.values, 1, axis=1) if coarse else models.values
        values = _LSTD(nuisances, _with_constant(standardised(members)), weights).values()
        # With a date among the covariates, the expected reward may drift for ever.
        rewards = models.rewards if nuisances.data.context is None else models.rewards[:, :0]
        terms = _with_constant(self._balanced, rewards, standardised(values))
        return values, _LSTD(nuisances, terms, weights).calibrated(self._starts[usable])

    def _weights(self, models: OutOfFold, usable: Array, coarse: bool = False) -> Array:
        data = self._nuisances.data
        share = usable[data.episode] * data.episodes / usable.sum()
        return models.densities[data.state, int(coarse)] * models.ratios * share


def _with_constant(*terms: Array) -> Array:
    return np.column_stack(
        [np.ones(len(terms[0]), np.float32), *(t.astype(np.float32) for t in terms)]
    )


class _LSTD:
    """Weighted least-squares temporal differences. One side gives values, and the other weights."""

    def __init__(self, nuisances: Nuisances, terms: Array, weights: Array) -> None:
        self._steps = steps = np.flatnonzero(weights)
        self._terms, self._weights, self._count = terms, weights[steps], len(weights)
        self._rewards = nuisances.centred_rewards[steps]
        self._before = terms[nuisances.data.state[steps]].astype(np.float64)
        self._changes = nuisances.changes(terms, steps)
        size, own = terms.shape[1], self._weights
        ridge = np.full(size, size * (own @ own) / own.sum() if len(own) else 1.0)  # a step a term
        ridge[0] *= 1e-6
        self._matrix = np.diag(ridge) - (self._before.T * own) @ self._changes

    def values(self) -> Array:
        sums = (self._weights * self._rewards) @ self._before
        return self._terms @ np.linalg.solve(self._matrix, sums)

    def calibrated(self, starts: Array) -> Array:
        """Tilt the weights, until as much flows out of each term as flows into it."""
        imbalance = self._terms[starts].mean(axis=0, dtype=float) + self._weights @ self._changes
        tilt, weights = np.linalg.solve(self._matrix.T, imbalance), np.zeros(self._count)
        weights[self._steps] = self._weights * (1 + self._before @ tilt)
        return weights
