"""Finding the columns that have nothing to do with the decision."""

import numpy as np
from scipy.special import chdtrc

from basisforge.features.bases import table_inputs
from basisforge.features.layers import NUMBER, Inputs, apply_layer
from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions

_MOST_STEPS, _MOST_INPUTS, _STEPS_A_TERM, _CHANCE = 20_000, 300, 10, 0.02


def screened_inputs(transitions: Transitions) -> Inputs:
    """Return inputs without the columns that no chain of effects links to an action or a reward.

    An effect is a column's linear or squared term predicting, for some action, the reward, the end
    of the episode or another column's next value.
    """
    data = transitions.thinned(_MOST_STEPS)
    inputs = table_inputs(transitions)
    columns, actions = len(data.schema.columns), len(data.schema.actions)
    squared = np.flatnonzero(inputs.kind == NUMBER)
    if (
        inputs.width > _MOST_INPUTS
        or len(data) < _STEPS_A_TERM * (inputs.width + len(squared)) * actions / 2
    ):
        return inputs
    values = apply_layer(inputs, data.observations[:])
    before = values[data.state]
    after = values[data.next_state]
    going = ~data.terminated
    terms = np.hstack([before, before[:, squared] ** 2, np.eye(actions)[data.actions]])
    # Actions and outcomes make one more node, after the columns.
    source = np.r_[-1, inputs.column[1:], inputs.column[squared], np.full(actions, columns)]
    links = np.zeros((columns + 1, columns + 1), bool)
    level = _CHANCE / columns / inputs.width
    outcomes = np.column_stack([data.rewards / (np.abs(data.rewards).max() or 1), data.terminated])
    for rows in (np.ones(len(data), bool), *(data.actions == a for a in np.unique(data.actions))):
        links[:, columns] |= (_p_values(terms[rows], source, outcomes[rows]) < level / actions).any(
            axis=1
        )
    if going.sum() > 2 * terms.shape[1]:
        found = _p_values(terms[going], source, (after - before)[going, 1:]) < level
        np.logical_or.at(links.T, inputs.column[1:], found.T)
    linked = np.arange(columns + 1) == columns
    for _ in range(columns):
        linked |= (links | links.T) @ linked
    kept = linked[inputs.column] | (np.arange(inputs.width) == 0)
    if kept.sum() == 1:
        return inputs
    return inputs.only(kept)


def _p_values(terms: Array, source: Array, outcomes: Array) -> Array:
    """Return (sources, outcomes) tests of dropping a source's terms, robust to uneven noise."""
    # Centred flags of one column no longer add up to the constant, which they would stand in for.
    terms = terms - terms.mean(axis=0) * (source >= 0)
    inverse = np.linalg.inv(terms.T @ terms + 1e-6 * np.eye(terms.shape[1]))
    influence = terms @ inverse
    weights = influence.T @ outcomes
    noise = (outcomes - terms @ weights) ** 2
    noise = np.maximum(noise, noise.mean(axis=0) + 1e-8)
    p_values = np.ones((source.max() + 1, outcomes.shape[1]))
    for node in np.unique(source[source >= 0]):
        own = source == node
        # Orthogonal directions of the source's terms, less those that other terms make redundant.
        basis, sizes, _ = np.linalg.svd(influence[:, own], full_matrices=False)
        basis = basis[:, sizes > 1e-4]
        if basis.size:
            statistic = ((basis.T @ outcomes) ** 2 / ((basis**2).T @ noise)).sum(axis=0)
            p_values[node] = chdtrc(basis.shape[1], statistic)
    return p_values
