"""A Markov chain on logged steps, in which an observation goes on as the steps in its cells do.

With a forest's leaves for cells this is tree-based fitted Q (Ernst, Geurts and Wehenkel, 2005), and
with one cell for each observation it is the table of counts. It is solved and not iterated, so a
value reaches as far as the discount does.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from basisforge.estimation.nuisances.models import Nuisances
from basisforge.estimation.nuisances.regression import memberships
from basisforge.foundation.arrays import Array

# Undiscounted, a loop that never ends has no value. This much longer than the log's, it is cut off.
_PATIENCE = 1_000
_RESTART, _RESTARTS = 60, 10


class Chain:
    def __init__(
        self,
        nuisances: Nuisances,
        steps: Array,
        ratios: Array,
        cells: tuple[Array, Array],
        tolerance: float = 1e-4,
    ) -> None:
        """`cells` are those of each of the steps, and of every observation under the policy.

        Within a cell, steps count in proportion to their `ratios`.
        """
        data, (own, every) = nuisances.data, cells
        self._from, self._to = data.state[steps], data.next_state[steps]
        count, self._tolerance = max(own.max(), every.max()) + 1, tolerance
        self._cells, self._gather = memberships(every, count), memberships(own, count).T
        self._successors = memberships(every[self._to], count)
        self._paying, moving = ratios, ratios * nuisances.staying[steps]
        discounts = nuisances.discounts[steps].clip(max=1 - 1 / (_PATIENCE * data.longest))
        self._onward = moving * discounts
        self._paid, self._moved = (_inverse(self._gather @ each) for each in (ratios, moving))
        # A cell in which every record stops has no say in what follows.
        self._trees, self._speaking = own.shape[1], _inverse(self._cells @ (self._moved > 0))

    def values(self, rewards: Array) -> Array:
        """Return each observation's value, given a reward for each step of the chain."""
        own = self._cells @ (self._paid * (self._gather @ (self._paying * rewards))) / self._trees
        shares = self._speaking[self._to]

        def later(following: Array) -> Array:
            return self._moved * (self._gather @ (self._onward * following))

        following = self._solved(lambda x: shares * (self._successors @ later(x)), own[self._to])
        return own + self._speaking * (self._cells @ later(following))

    def visits(self, starts: Array) -> Array:
        """Return each cell's discounted visits, in an episode from one of these observations."""
        spread, arrive, shares = self._gather.T, self._successors.T, self._speaking[self._to]
        begin = self._cells[starts].T / len(starts)

        def leaving(visits: Array) -> Array:
            return self._onward * (spread @ (self._moved * visits))

        first = leaving(begin @ self._speaking[starts])
        flows = self._solved(lambda x: leaving(arrive @ (shares * x)), first)
        return begin.sum(axis=1) + arrive @ flows.clip(0)

    def density_ratios(self, starts: Array) -> Array:
        """Return each observation's discounted visits in an episode, for each logged step there."""
        counts = self._cells[self._from].sum(axis=0)
        return self._cells @ self.visits(starts) / (self._cells @ counts).clip(1)

    def _solved(self, step: Callable[[Array], Array], constant: Array) -> Array:
        """Return the x that equals `constant + step(x)`."""
        unit = np.abs(constant).max() or 1
        system = LinearOperator((len(constant),) * 2, lambda x: x - step(x), dtype=float)
        limits = {"rtol": self._tolerance, "restart": _RESTART, "maxiter": _RESTARTS}
        return unit * gmres(system, constant / unit, **limits)[0]


def _inverse(values: Array) -> Array:
    return np.divide(1, values, np.zeros(len(values)), where=values > 0)
