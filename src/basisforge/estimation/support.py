"""Where a log tried which actions, as one decision tree that a policy can carry."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from basisforge.estimation.screening import standardised, strongest_inputs
from basisforge.features.bases import table_inputs
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import apply_layer
from basisforge.features.tree import Leaves
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced
from basisforge.foundation.selection import simplest
from basisforge.policy.support import Support
from basisforge.transitions.data import Transitions

_MOST_STEPS, _MOST_INPUTS, _SIZES = 30_000, 64, (2, 4, 8, 16, 32, 64)
_FEW_ACTIONS = 8  # with more, none gets an edge of its own
_MOST_FOR_AN_EDGE = 10_000  # steps
_LEAST_STEPS = 20  # in a leaf, and of an action that is to count as tried there
_RARE, _COMMON = 0.02, 0.3  # beside the favourite: never enough, and always enough


def estimate_support(
    transitions: Transitions, rng: np.random.Generator, ratio: float | None = None
) -> Support:
    """Return the actions that the log took `ratio` times as often as its favourite, leaf by leaf.

    By default an action must have been taken 20 times in the leaf (as in SPIBB, by Laroche,
    Trichelair and Tachet des Combes, 2019), or at least 0.3 times as often as the favourite.
    """
    data = transitions.thinned(_MOST_STEPS)
    features = _tree_features(data, rng)
    leaves = np.zeros(len(data), int)
    if features is not None:
        leaves = features.rows(data.observations[data.state]).dense().argmax(axis=1)
    legal = data.allowed()[data.state]
    taken, expected = leaf_counts(leaves, data.actions, legal, features.k if features else 1)
    # An action that was never legal in a leaf gives no reason to avoid it.
    rates = np.divide(taken, expected, np.ones(taken.shape), where=expected > 0)
    if ratio is None:
        thin = taken * (transitions.total_steps / len(data)) < _LEAST_STEPS
        rates[thin & (rates < _COMMON * rates.max(axis=1, keepdims=True))] = 0
    ratio = _RARE if ratio is None else ratio
    if features is None:
        return Support(None, np.zeros((rates.shape[1], 0)), rates[0], ratio)
    return Support(features, np.ascontiguousarray(rates.T), np.zeros(rates.shape[1]), ratio)


def _tree_features(data: Transitions, rng: np.random.Generator) -> DenseFeatures | None:
    if data.schema.image or data.unit_count < data.min_episodes:
        return None
    inputs = table_inputs(data)
    values = apply_layer(inputs, data.observations[data.state])
    if inputs.width > _MOST_INPUTS:
        taken = standardised(np.eye(len(data.schema.actions))[data.actions])
        kept = strongest_inputs(values, taken, _MOST_INPUTS)
        inputs, values = inputs.only(kept), values[:, kept]
    held_out = data.folds(3, rng) == 0
    tried = values @ with_edges(values[~held_out], data.actions[~held_out]).T
    size = best_size(tried, data.actions, data.allowed()[data.state], held_out)
    if size == 1:
        return None
    projection = with_edges(values, data.actions)
    if (tree := action_tree(values @ projection.T, data.actions, size).tree_).node_count == 1:
        return None
    leaves = Leaves.of(tree)
    used, renumbered = np.unique(leaves.input, return_inverse=True)
    needed = projection[used].any(axis=0)
    projection = np.ascontiguousarray(projection[used][None, :, needed])
    return DenseFeatures(inputs.only(needed), projection, leaves._replace(input=renumbered))


def with_edges(values: Array, actions: Array) -> Array:
    """Return a projection that keeps each input, and adds the direction of each action's edge.

    A tree can follow a slanted rule only in steps. So it is also given, for each action, a logistic
    regression that is ten times as anxious to include the rows where that action was taken.
    """
    from sklearn.linear_model import LogisticRegression

    rows, taken = [*np.eye(values.shape[1])], np.unique(actions)
    if values.shape[1] > 1 and 1 < len(taken) <= _FEW_ACTIONS:
        model = LogisticRegression(
            C=100, class_weight={False: 1, True: 10}, solver="newton-cholesky", max_iter=15
        )
        kept = spaced(len(values), _MOST_FOR_AN_EDGE)
        with warnings.catch_warnings(action="ignore"):  # a rough direction is still of use
            for flags in (actions[kept] == action for action in taken):
                if 0 < flags.sum() < len(flags):
                    rows.append(model.fit(values[kept], flags).coef_[0])
    return np.reshape(rows, (len(rows), values.shape[1]))


def action_tree(values: Array, actions: Array, size: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=size, min_samples_leaf=_LEAST_STEPS, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of many rare actions
        return tree.fit(values, actions)


def _leaf_chances(leaves: Array, actions: Array, legal: Array, fitting: Array) -> Array:
    taken, expected = leaf_counts(
        leaves[fitting], actions[fitting], legal[fitting], leaves.max() + 1
    )
    # Half a step of each action, as in Jeffreys' prior, keeps a likelihood finite.
    chances = ((taken + 0.5) / (expected + 0.5))[leaves] * legal
    return chances / chances.sum(axis=1, keepdims=True)


def best_size(values: Array, actions: Array, legal: Array, held_out: Array) -> int:
    """Return the fewest leaves whose held-out likelihood is within a standard error of the best."""
    if not values.size or min(held_out.sum(), (~held_out).sum()) < _LEAST_STEPS:
        return 1
    sizes, losses = (1, *_SIZES), []
    paths = action_tree(values[~held_out], actions[~held_out], sizes[-1]).decision_path(values)
    for size in sizes:
        # The tree grows best first, so its first 2n - 1 nodes are the tree of n leaves.
        leaves = np.maximum.reduceat(
            paths.indices * (paths.indices < 2 * size - 1), paths.indptr[:-1]
        )
        chances = _leaf_chances(leaves, actions, legal, ~held_out)
        losses.append(-np.log(chances[held_out, actions[held_out]]))
    return sizes[simplest(-np.array(losses))]


def leaf_counts(leaves: Array, actions: Array, legal: Array, count: int) -> tuple[Array, Array]:
    """Return each leaf's count of each action, and what a uniform legal choice would have given."""
    taken = np.bincount(leaves * legal.shape[1] + actions, minlength=count * legal.shape[1])
    shares = sparse.coo_array(
        (1 / legal.sum(axis=1), (leaves, np.arange(len(legal)))), (count, len(legal))
    )
    expected = shares.tocsr() @ legal
    return taken.reshape(expected.shape), expected
