"""Forests that say which logged steps can stand for an observation, for one fold of a log."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from basisforge.estimation.nuisances.chain import Chain
from basisforge.estimation.nuisances.covariates import Ranking
from basisforge.estimation.nuisances.forest import Forest, few_outputs, grow_forest
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.estimation.nuisances.regression import at_most
from basisforge.estimation.screening import standardised
from basisforge.foundation.arrays import Array

_TREES, _ROUGH_TREES = 10, 4
_LEAF = 3  # steps. With two, a pair that leads to itself can trap the chain.
_LOGGING_LEAF = 5  # steps. The log's own weights are hardly in doubt, so its values may be rougher.
_COARSE = 32  # steps, at most, in a cell of the coarse chain
_MOST_STEPS = 40_000  # in one chain
_CLOCK = 10.0  # the weight of a step of time, so that a chain cannot go back in it
_NEGLIGIBLE = 0.05  # of a value


class Chains(NamedTuple):
    fine: Chain
    coarse: Chain  # on the same trees, pruned


class Partition(NamedTuple):
    """A forest for each action, with the leaves of the steps that took it."""

    forests: dict[int, Forest]
    leaves: Array  # (steps, trees), numbered across the forests


class Dynamics:
    """Learns from the other folds' `steps`, and speaks for any observation."""

    def __init__(self, nuisances: Nuisances, fold: int) -> None:
        self._nuisances, self._fold = nuisances, fold
        others = nuisances.folds[nuisances.data.state] != fold
        self.steps = at_most(others if others.any() else ~others, _MOST_STEPS)
        # The expected reward carries what the trees would be slow to find, such as a label's level.
        # One fold's model gives it for every row, or the trees could tell the folds apart by it.
        cases = nuisances.cases
        means = nuisances.outcomes.means(cases._replace(folds=np.full_like(cases.folds, fold)))[
            :, None
        ]
        ranks = np.column_stack([nuisances.covariates.ranks, Ranking(means)(means)])
        self._inputs = nuisances.spread(ranks)

    @cached_property
    def _logging(self) -> tuple[Chains, Array]:
        """The logging policy's chains and Bellman targets.

        A few trees are grown on the returns, and the others on the targets that those give.
        """
        nuisances, steps = self._nuisances, self.steps
        every, state = np.arange(len(steps)), nuisances.data.state[steps]
        targets = nuisances.returns_to_go(nuisances.centred_rewards)[steps]
        for trees in (_ROUGH_TREES, _TREES):
            forest = self._grown(every, targets, trees, _LOGGING_LEAF)
            leaves = forest.leaves(self._inputs)
            fine = Chain(nuisances, steps, np.ones(len(steps)), (leaves[state], leaves))
            targets = self.bellman_targets(fine.values(nuisances.centred_rewards[steps]))
        cells = forest.pruned(_COARSE * _LOGGING_LEAF)[leaves]
        coarse = Chain(nuisances, steps, np.ones(len(steps)), (cells[state], cells))
        return Chains(fine, coarse), targets

    @property
    def logging_chains(self) -> Chains:
        return self._logging[0]

    def bellman_targets(self, values: Array) -> Array:
        """Return each step's centred reward and discounted next value."""
        nuisances, steps = self._nuisances, self.steps
        following = values[nuisances.data.next_state[steps]]
        return nuisances.centred_rewards[steps] + nuisances.discounts[steps] * following

    def chains(self, choices: Array, values: Array | None = None) -> Chains:
        """Return a policy's chains, on trees that serve any policy or that are grown for `values`.

        An action that no step took leads nowhere.
        """
        nuisances, nodes, ancestors = self._nuisances, 0, []
        forests, own = (
            self._shared if values is None else self._partition(self.bellman_targets(values))
        )
        total = sum(len(forest.nodes) for forest in forests.values())
        leaves = np.full((len(choices), _TREES), total, np.int32)
        for action, forest in forests.items():
            rows = np.flatnonzero((choices == action) & nuisances.in_play)
            leaves[rows] = nodes + forest.leaves(self._inputs[rows])
            ancestors.append(nodes + forest.pruned(_COARSE))
            nodes += len(forest.nodes)
        pruned = np.concatenate([*ancestors, [total]]).astype(np.int32)
        ratios = 1 / nuisances.probabilities[self.steps]
        cells = (own, leaves), (pruned[own], pruned[leaves])
        return Chains._make(Chain(nuisances, self.steps, ratios, each) for each in cells)

    @cached_property
    def _shared(self) -> Partition:
        return self._partition(self._logging[1])

    def _partition(self, targets: Array) -> Partition:
        data, forests, nodes = self._nuisances.data, {}, 0
        actions, leaves = data.actions[self.steps], np.empty((len(self.steps), _TREES), np.int32)
        for action in np.unique(actions).tolist():
            own = np.flatnonzero(actions == action)
            forests[action] = forest = self._grown(own, targets, _TREES, _LEAF)
            leaves[own] = nodes + forest.leaves(self._inputs[data.state[self.steps[own]]])
            nodes += len(forest.nodes)
        return Partition(forests, leaves)

    def _grown(self, own: Array, targets: Array, trees: int, leaf: int) -> Forest:
        """The targets, the reward and the next observation count alike in choosing the cuts."""
        nuisances, data, steps = self._nuisances, self._nuisances.data, self.steps[own]
        rng = nuisances.stream("dynamics", self._fold, int(own[0]), trees, leaf)
        main = standardised(np.column_stack([targets[own], nuisances.centred_rewards[steps]]))
        if nuisances.ends_by_clock and nuisances.gamma**data.longest > _NEGLIGIBLE:
            main = np.column_stack([main, _CLOCK * data.times[steps]])
        following = standardised(1.0 * self._inputs[data.next_state[steps]])
        following /= following.shape[1] ** 0.5

        def mixed() -> Array:
            return np.column_stack([main, few_outputs(following, rng, 2)])

        return grow_forest(self._inputs[data.state[steps]], mixed, None, trees, leaf, rng)
