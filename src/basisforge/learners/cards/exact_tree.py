"""The best tree of depth 2, by exhaustive search over binned columns (Zhou, Athey and Wager, 2023).

A search that adds one test at a time misses two that pay only together.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag

from basisforge.features.lines import Line, Test
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.learners.cards.cuts import MOST_CUTS, Axis, Cuts
from basisforge.learners.cards.objective import Rules
from basisforge.learners.cards.situations import Situations

_TESTS = 15  # of a column, which cut it into 16 bins
_BINS = _TESTS + 2  # with one for a missing value
_MOST_ACTIONS = 8

# A tree is a list of its four leaves' tests. A row belongs to the first whose tests all hold.
Tree = list[tuple[Test, ...]]


class TreeSearch:
    def __init__(self, situations: Situations) -> None:
        self._situations, self._tests = situations, list[Test]()
        bins, passing = [], []
        for axis in situations.cuts.columns:
            tests, holds = _tests_of(situations.cuts, axis, own := situations.bins(axis))
            if tests:
                # Bins that every test treats alike become one.
                kinds, merged = np.unique(holds, axis=1, return_inverse=True)
                passing.append(np.pad(kinds, ((0, 0), (0, _BINS - kinds.shape[1]))))
                bins.append(merged.astype(np.uint8)[own])
                self._tests += tests
        self._bins, self._passing = np.array(bins).T.copy(), 1.0 * block_diag(*passing)

    def best_card(self, advantages: Array) -> Rules:
        """Return the tree of the highest advantage, given each action's in each row."""
        tree = self._best(advantages[:, _promising(advantages)], lambda sums: sums.max(axis=0))
        sums = _sums(self.leaves(tree), advantages, len(tree))
        return tuple(map(Line, tree, sums.argmax(axis=1).tolist()))

    def regression(self, scores: Array, weights: Array) -> Array:
        """Return each row's leaf's mean scores, in the tree of the least weighted squared error."""
        weighted = np.column_stack([weights, weights[:, None] * scores])
        columns = weighted[:, np.r_[0, 1 + _promising(weighted[:, 1:])]]
        prior = 20 * weights.mean()  # rows of no effect in each leaf, so that no outlier gets one

        def explained(sums: Array) -> Array:
            return sums[1:].var(axis=0) / (sums[0] + prior)

        leaves = self.leaves(tree := self._best(columns, explained))
        sums = _sums(leaves, weighted, len(tree))
        return (sums[:, 1:] / (sums[:, :1] + prior))[leaves]

    def leaves(self, tree: Tree) -> Array:
        holds = [self._situations.all_hold(tests) for tests in tree]
        return np.argmax(holds, axis=0)[self._situations.group]

    def _best(self, columns: Array, score: Callable[[Array], Array]) -> Tree:
        """`score` turns a leaf's sums of the columns, on the first axis, into what it earns."""
        if not self._tests:
            return [()]
        both, totals = self._where_both_hold(columns), columns.sum(axis=0)[:, None, None]
        one = np.einsum("cii->ci", both)
        upper, lower = one[:, :, None], one[:, None, :]  # the root's test, and the one below it
        left = score(both) + score(upper - both)
        right = score(lower - both) + score(totals - upper - lower + both)
        root = (left.max(axis=1) + right.max(axis=1)).argmax()
        first, yes, no = (
            self._tests[at] for at in (root, left[root].argmax(), right[root].argmax())
        )
        return [(first, yes), (first,), (no,), ()]

    def _where_both_hold(self, columns: Array) -> Array:
        """Return each column's sum over the rows that pass each pair of tests."""
        width, count = self._bins.shape[1], columns.shape[1]
        sums = np.zeros((width, width, _BINS, _BINS, count))
        _add_by_pair(self._bins, _sums(self._situations.group, columns, len(self._bins)), sums)
        sums[np.diag_indices(width)] /= 2
        half = sums.transpose(4, 0, 2, 1, 3).reshape(count, width * _BINS, -1)
        return self._passing @ (half + half.transpose(0, 2, 1)) @ self._passing.T


def _sums(groups: Array, columns: Array, count: int) -> Array:
    return np.column_stack([np.bincount(groups, column, count) for column in columns.T])


def _promising(advantages: Array) -> Array:
    """Return the best single action, and those that could add the most to it."""
    single = advantages.sum(axis=0).argmax()
    bounds = (advantages - advantages[:, [single]]).clip(0).sum(axis=0)
    bounds[single] = np.inf
    return np.argsort(-bounds, kind="stable")[:_MOST_ACTIONS]


def _tests_of(cuts: Cuts, axis: Axis, bins: Array) -> tuple[list[Test], Array]:
    """Return a column's tests, and for each the bins in which it holds."""
    every = np.arange(MOST_CUTS + 4)
    if cuts.is_labelled(axis):
        counts = np.bincount(bins, minlength=2)[2:]
        codes = np.argsort(-counts, kind="stable")[: min(_TESTS, np.count_nonzero(counts))]
        found = [(Test(axis.column, "in", (float(code),)), every == code + 2) for code in codes]
    else:
        own, count = cuts[axis], min(len(cuts[axis]), _TESTS)
        places = np.arange(1, count + 1) * (len(own) + 1) // (count + 1) - 1
        found = [(Test(axis.column, ">=", (float(own[at]),)), every > at + 2) for at in places]
    if axis.column in cuts.gaps:
        found.append((Test(axis.column, "is missing"), every == 0))
    return [test for test, _ in found], np.array([holds for _, holds in found])


@kernel
def _add_by_pair(bins: Array, columns: Array, sums: Array) -> None:
    for one in range(bins.shape[1]):
        for row in range(len(bins)):
            for other in range(one + 1):
                for at in range(columns.shape[1]):
                    sums[one, other, bins[row, one], bins[row, other], at] += columns[row, at]
