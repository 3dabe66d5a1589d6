"""A Markov chain on logged steps, in which a forest says which steps stand for an observation.

This is tree-based fitted Q (Ernst, Geurts and Wehenkel, 2005) with the trees held fixed. The chain
only ever averages, so its values converge and its weights are never negative.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gmres

from basisforge.estimation.covariates import standardised
from basisforge.estimation.logged import FOLDS, Logged
from basisforge.foundation.arrays import Array

_LEAF = 5  # Breiman's default for regression
_MOST_GROWN, _MOST_TRIED, _MOST_ENTRIES = 5_000, 12, 400_000  # steps, covariates, steps by trees
# Undiscounted, a loop that never ends has no value. This much longer than the log's, it is cut off.
_PATIENCE = 1_000
_NEGLIGIBLE = 0.05


class ForestChain:
    """An observation goes on by a step that shares a leaf with it, in proportion to `ratios`."""

    def __init__(
        self,
        logged: Logged,
        covariates: Array,
        steps: Array,
        ratios: Array,
        targets: Array,
        trees: int,
    ) -> None:
        """Grow extremely randomised trees on `targets`, which have a row for each of `steps`."""
        from sklearn.tree import ExtraTreeRegressor

        data, values = logged.data, covariates.astype(np.float32)
        self._logged, self._ratios = logged, ratios
        self._from, self._to = data.state[steps], data.next_state[steps]
        self._discounts = logged.discounts[steps].clip(max=1 - 1 / (_PATIENCE * data.longest))
        trees = int(np.clip(_MOST_ENTRIES // len(steps), 8, trees))
        grown = logged.rng.permutation(len(steps))[:_MOST_GROWN]
        scaled = standardised(np.column_stack([targets, np.log(ratios)])[grown])
        if logged.ends_by_clock and logged.gamma**data.longest > _NEGLIGIBLE:
            # Time then comes first among the splits, so that the chain cannot go back in it.
            scaled = np.column_stack([scaled, 10.0 * data.times[steps][grown]])
        tree = ExtraTreeRegressor(
            min_samples_leaf=_LEAF,
            max_features=min(values.shape[1], _MOST_TRIED),
            random_state=np.random.RandomState(logged.rng.integers(2**32)),
        )
        # Grown one at a time, which spares the checks and copies of the library's forest.
        fitting, playing = np.asfortranarray(values[self._from[grown]]), values[logged.in_play]
        leaves, nodes = np.empty((len(playing), trees), np.int32), 0
        for own in leaves.T:
            own[:] = nodes + tree.fit(fitting, scaled, check_input=False).tree_.apply(playing)
            nodes += tree.tree_.node_count
        starts = np.r_[0, logged.in_play.cumsum() * trees].astype(np.int32)
        self._trees = trees
        self._leaves = sparse.csr_array(
            (np.ones(leaves.size), leaves.ravel(), starts), (len(values), nodes)
        )
        self._sources, self._successors = self._leaves[self._from], self._leaves[self._to]

    def values(self, rewards: Array, cross_fitted: bool) -> Array:
        """Return each observation's value, given a reward for each step of the chain."""
        if not cross_fitted:
            return self._values(rewards, self._ratios)
        folds, values = self._logged.folds, np.zeros(len(self._logged.folds))
        for fold in range(FOLDS):
            ratios = self._ratios * (folds[self._from] != fold)
            values[folds == fold] = self._values(rewards, ratios)[folds == fold]
        return values

    def _values(self, rewards: Array, ratios: Array) -> Array:
        sizes = self._sources.T @ ratios
        shares = np.divide(1, sizes, np.zeros(len(sizes)), where=sizes > 0)
        filled = (self._leaves @ (1.0 * (sizes > 0))).clip(1)
        going, gather = self._discounts / filled[self._to], self._sources.T

        def means(targets: Array) -> Array:
            return shares * (gather @ (ratios * targets))

        targets = _fixed_point(lambda each: going * (self._successors @ means(each)), rewards)
        return self._leaves @ means(targets) / filled

    def occupancy(self, starts: Array) -> Array:
        """Return each step's discounted visits, in an episode from one of these observations."""
        totals = self._sources.T @ self._ratios * self._trees
        shares = np.divide(1, totals, np.zeros(len(totals)), where=totals > 0)
        arrive = self._successors.T

        def spread(masses: Array) -> Array:
            return self._ratios * (self._sources @ (shares * masses))

        first = spread(self._leaves[starts].sum(axis=0) / len(starts))
        return _fixed_point(lambda each: spread(arrive @ (self._discounts * each)), first).clip(0)


def _fixed_point(step: Callable[[Array], Array], constant: Array) -> Array:
    """Return the x that equals `constant + step(x)`."""
    system = LinearOperator((len(constant),) * 2, lambda x: x - step(x), dtype=float)
    return gmres(system, constant, rtol=1e-6, restart=60, maxiter=5)[0]
