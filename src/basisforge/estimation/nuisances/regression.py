"""The regression behind every model: a forest, an additive fit, and a forest on what that leaves.

The additive part is a ridge, tuned by generalised cross-validation, with a random effect for each
label. It takes the first forest's out-of-bag predictions as inputs (Wolpert's stacking), so that a
sharp edge need not be built from slopes. The last forest is boosted on out-of-bag residuals (Ghosal
and Hooker, 2020). Nothing looks at a row outside those that it is given.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from basisforge.estimation.nuisances.covariates import Covariates, Ranking
from basisforge.estimation.nuisances.forest import Forest, few_outputs, grow_forest
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced

_LEAST_ROWS = 20  # with fewer, the mean is all
_PENALTIES = np.logspace(-6, 3, 19)  # times the number of rows
_BACKFITS = 3
_TREES = 16
_MOST_STACKED = 16  # outputs of the first forest, such as actions, that the ridge is given
_LEAF, _MOST_LEAVES = 5, 1_000  # Breiman's default for regression; and in a tree, for speed
_PRUNINGS = (0, 8, 32, 128)  # in leaves' worth of rows
_CLEAR = 2.0  # standard errors, by which a forest must predict the residuals
_MOST_INDICES = 3  # outputs of the additive part that the trees may cut


class Additive:
    def __init__(self, covariates: Covariates, targets: Array, units: Array) -> None:
        rows = len(targets)
        self._centre = covariates.numbers.mean(axis=0)
        self._effects = [np.zeros((c.max() + 2, targets.shape[1])) for c in covariates.labels.T]
        self._mean = targets.sum(axis=0) / rows
        design = (covariates.numbers - self._centre).astype(np.float64)
        sizes, axes = np.linalg.eigh(design.T @ design)
        self._weights, left = np.zeros((len(sizes), targets.shape[1])), targets - self._mean
        shares = sizes.clip(0) * _design_effects(design @ axes, left, units)
        for _ in range(_BACKFITS if self._effects else 1):
            for codes, effects in zip(covariates.labels.T, self._effects, strict=True):
                left += effects[codes]
                effects[:] = random_effects(codes, left, len(effects))
                left -= effects[codes]
            left += design @ self._weights
            self._weights = axes @ _ridge(sizes.clip(0), shares, axes.T @ (design.T @ left), left)
            left -= design @ self._weights

    def __call__(self, covariates: Covariates) -> Array:
        values = self._mean + (covariates.numbers - self._centre) @ self._weights
        for codes, effects in zip(covariates.labels.T, self._effects, strict=True):
            values += effects[codes.clip(max=len(effects) - 1)]
        return values


def _ridge(sizes: Array, shares: Array, sums: Array, targets: Array) -> Array:
    """Return weights on the principal axes, by Golub, Heath and Wahba's (1979) criterion.

    `shares` are the axes' sizes as they count toward the degrees of freedom.
    """
    rows = len(targets)
    inverses = 1 / (sizes + rows * _PENALTIES[:, None])
    explained = (inverses * (2 - sizes * inverses)) @ (sums**2).sum(axis=1)
    spare = (rows - 1 - inverses @ shares).clip(1e-9)
    return inverses[((np.sum(targets**2) - explained) / spare**2).argmin(), :, None] * sums


def _design_effects(design: Array, targets: Array, units: Array) -> Array:
    """Return how many times noisier each weight is than with independent rows (Pan, 2001)."""
    scores = design * targets[:, [targets.var(axis=0).argmax()]]
    sums = memberships(units[:, None], units.max() + 1).T @ scores
    return (np.sum(sums**2, axis=0) / np.sum(scores**2, axis=0).clip(1e-300)).clip(1)


def random_effects(codes: Array, targets: Array, labels: int) -> Array:
    """Return each label's best linear unbiased predictor, with variances from a one-way ANOVA."""
    rows, counts = len(codes), np.bincount(codes, minlength=labels)
    sums = memberships(codes[:, None], labels).T @ targets
    groups, between = np.count_nonzero(counts), np.sum(sums**2 / counts.clip(1)[:, None])
    if not 1 < groups < rows:
        return np.zeros(sums.shape)
    noise = max(np.sum(targets**2) - between, 0) / (rows - groups)
    spread = (between - (groups - 1) * noise) / (rows - counts @ counts / rows)
    return sums * max(spread, 0) / (counts * max(spread, 0) + noise + 1e-300)[:, None]


def memberships(groups: Array, count: int, weights: Array | None = None) -> sparse.csr_array:
    """Return a (rows, count) matrix with an entry for each of a row's groups."""
    entries = np.ones(groups.size) if weights is None else weights.ravel().astype(np.float64)
    starts = np.arange(0, groups.size + 1, groups.shape[1], dtype=np.int32)
    return sparse.csr_array((entries, groups.ravel(), starts), (len(groups), count))


class _Stage(NamedTuple):
    forest: Forest
    values: Array  # what each node adds to a prediction

    def __call__(self, inputs: Array) -> Array:
        return memberships(self.forest.leaves(inputs), len(self.values)) @ self.values


class Regression:
    """Predicts (rows, outputs) targets. `fitted` has its own rows' values, out of bag."""

    def __init__(
        self, covariates: Covariates, targets: Array, units: Array, rng: np.random.Generator
    ) -> None:
        self._first: _Stage | None = None
        self._last: _Stage | None = None
        self._additive: Additive | None = None
        self._mean = targets.sum(axis=0) / (len(targets) + 1)
        self.fitted = np.tile(self._mean, (len(targets), 1))
        if len(targets) < _LEAST_ROWS:
            return
        self._unit = np.abs(targets).max() or 1.0  # squares of huge rewards would overflow
        targets = targets / self._unit
        if found := _boosted(covariates.ranks, targets - targets.mean(axis=0), units, rng):
            self._first, self._spread = found[0], found[1].std()
            covariates = self._stacked(covariates, found[1])
        self._additive = Additive(covariates, targets, units)
        fitted = self._additive(covariates)
        self._ranking = Ranking(fitted[:, :_MOST_INDICES])
        if found and (
            found := _boosted(self._inputs(covariates, fitted), targets - fitted, units, rng)
        ):
            self._last, fitted = found[0], fitted + found[1]
        self.fitted = fitted * self._unit

    def __call__(self, covariates: Covariates) -> Array:
        if self._additive is None:
            return np.tile(self._mean, (len(covariates.ranks), 1))
        if self._first:
            covariates = self._stacked(covariates, self._first(covariates.ranks))
        values = self._additive(covariates)
        if self._last:
            values += self._last(self._inputs(covariates, values))
        return values * self._unit

    def _stacked(self, covariates: Covariates, predictions: Array) -> Covariates:
        further = (predictions[:, :_MOST_STACKED] / self._spread).astype(np.float32)
        return covariates._replace(numbers=np.column_stack([covariates.numbers, further]))

    def _inputs(self, covariates: Covariates, additive: Array) -> Array:
        return np.column_stack([covariates.ranks, self._ranking(additive[:, :_MOST_INDICES])])


def _boosted(
    inputs: Array, residuals: Array, units: Array, rng: np.random.Generator
) -> tuple[_Stage, Array] | None:
    """Return a forest, pruned and scaled to predict best out of bag, and those predictions."""
    leaf = max(_LEAF, len(inputs) // _MOST_LEAVES, residuals.shape[1])
    scaled = (residuals / (np.abs(residuals).max() or 1)).astype(np.float32)
    forest = grow_forest(inputs, lambda: few_outputs(scaled, rng), units, _TREES, leaf, rng)
    leaves, tried = forest.leaves(inputs), []
    inside, outside = (
        memberships(leaves[flags].reshape(len(leaves), -1), len(forest.nodes))
        for flags in (forest.in_bag, ~forest.in_bag)
    )
    sums, counts = inside.T @ residuals, inside.sum(axis=0)
    for size in _PRUNINGS:
        ancestors = forest.pruned(size * leaf)
        pooling = memberships(ancestors[:, None], len(ancestors)).T
        means = (pooling @ sums / (pooling @ counts).clip(1)[:, None])[ancestors]
        guesses = outside @ means * (2 / _TREES)
        agreement, spread = np.sum(guesses * residuals), np.sum(guesses**2) + 1e-300
        tried.append((agreement / spread**0.5, agreement / spread, means, guesses))
    _, step, means, guesses = max(tried, key=lambda each: each[0])
    terms = np.bincount(units, np.sum(guesses * residuals, axis=1))
    if terms.sum() <= _CLEAR * np.linalg.norm(terms):
        return None
    kept = forest._replace(in_bag=np.zeros((0, _TREES), bool))
    return _Stage(kept, step * means / _TREES), step * guesses


def by_group(
    models: Sequence[Callable[[Covariates], Array]], covariates: Covariates, groups: Array
) -> Array:
    """Return each row's prediction by the model of its group."""
    order = np.argsort(groups, kind="stable")
    edges = groups[order].searchsorted(np.arange(len(models) + 1))
    parts = [
        model(covariates.take(order[start:stop]))
        for model, start, stop in zip(models, edges, edges[1:], strict=False)
        if start < stop
    ]
    values = np.empty((len(groups), parts[0].shape[1]))
    values[order] = np.vstack(parts)
    return values


def at_most(rows: Array, most: int) -> Array:
    """Return the places of the flagged rows, evenly thinned if there are too many."""
    return np.flatnonzero(rows)[spaced(int(rows.sum()), most)]
