"""Naming a part of a log in the user's words."""

from dataclasses import replace

import numpy as np

from basisforge.estimation.support import action_tree
from basisforge.features.bases import table_inputs
from basisforge.features.layers import NUMBER, Inputs, apply_layer
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.privacy import shareable

_MOST_ROWS = 5_000


def region(log: Transitions, shares: Array) -> str:
    """Return up to three conditions under which most of the observations' shares lie."""
    from sklearn.tree import DecisionTreeClassifier

    if log.schema.image:
        return "in some images"
    shown = shareable(_with_context(log), pool=True)
    inputs = table_inputs(shown)
    rows = np.concatenate(
        [_spaced(np.flatnonzero(shares)), _spaced(log.state[shares[log.state] == 0])]
    )
    values, flags = apply_layer(inputs, shown.observations[rows]), shares[rows] > 0
    tree = DecisionTreeClassifier(
        max_depth=3,
        max_leaf_nodes=6,
        min_samples_leaf=log.min_episodes,
        min_impurity_decrease=0.01,
        random_state=0,
    )
    leaves = tree.fit(values, flags).apply(values)
    inside = np.flatnonzero(leaves == np.bincount(leaves, shares[rows]).argmax())[0]
    path = tree.decision_path(values[inside : inside + 1]).indices[:-1]
    splits = zip(tree.tree_.feature[path], tree.tree_.threshold[path], strict=True)
    names = inputs.names(shown.schema)
    conditions = [_condition(inputs, names, i, cut, values[inside, i] > cut) for i, cut in splits]
    return f"where {' and '.join(conditions)}" if conditions else "throughout the log"


def _with_context(log: Transitions) -> Transitions:
    if log.context is None:
        return log
    schema = replace(log.schema, columns=(*log.schema.columns, *log.context_columns))
    seen = np.column_stack([log.observations[:], log.context])
    return replace(log.in_memory(), schema=schema, observations=seen)


def _spaced(rows: Array) -> Array:
    return rows[spaced(len(rows), _MOST_ROWS)]


def _condition(inputs: Inputs, names: list[str], place: int, cut: float, above: bool) -> str:
    if inputs.kind[place] != NUMBER:
        return names[place] if above else f"not {names[place]}"
    value = cut * inputs.scale[place] + inputs.centre[place]
    digits = 1 - int(np.floor(np.log10(inputs.scale[place])))
    return f"{names[place]} {'>' if above else '<='} {round(value, digits) + 0.0:.12g}"


def deciding_columns(log: Transitions) -> list[str]:
    """Return the columns that do most to predict the logged action, the strongest first."""
    if log.schema.image:
        return []
    log = _with_context(log)
    inputs, steps = table_inputs(log), _spaced(np.arange(len(log)))
    values = apply_layer(inputs, log.observations[log.state[steps]])
    parts = action_tree(values, log.actions[steps], 16).feature_importances_
    shares = np.bincount(inputs.column, parts)
    return [log.schema.columns[i].name for i in np.argsort(-shares)[:5] if shares[i] > 0.05]
