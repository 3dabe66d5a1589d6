"""One log in the terms of another's schema."""

from dataclasses import replace

import numpy as np

from basisforge.foundation.errors import InputError, choices
from basisforge.transitions.cells import label_index
from basisforge.transitions.data import Transitions
from basisforge.transitions.options import name_key
from basisforge.transitions.schema import Column, Label, Schema


def conformed(data: Transitions, schema: Schema) -> Transitions:
    """Return the log with the schema's columns and codes. Labels new to it go after its own."""
    if data.schema.image != schema.image:
        raise InputError("the log's observations do not have the shape that the policy learned on")
    actions, codes = _merged(schema.actions, data.schema.actions)
    if len(actions) == len(schema.actions) + len(data.schema.actions):
        raise InputError(f"the log has none of the policy's actions. {choices('', schema.actions)}")
    legal = None
    if data.legal is not None:
        legal = np.zeros((len(data.legal), len(actions)), bool)
        legal[:, codes] = data.legal
    columns, observations = schema.columns, data.observations
    if columns:
        columns, values = zip(*(_column(data, column) for column in columns), strict=True)
        observations = np.column_stack(values)
    wider = replace(schema, columns=columns, actions=actions, action_names=())
    return replace(
        data, schema=wider, observations=observations, actions=codes[data.actions], legal=legal
    )


def _merged(
    known: tuple[Label, ...], found: tuple[Label, ...]
) -> tuple[tuple[Label, ...], np.ndarray]:
    labels = (*known, *(label for label in found if label_index(known, label) < 0))
    return labels, np.array([label_index(labels, label) for label in found], int)


def _column(data: Transitions, column: Column) -> tuple[Column, np.ndarray]:
    places = {
        key(own.name): i for key in (name_key, str) for i, own in enumerate(data.schema.columns)
    }
    if (place := places.get(column.name, places.get(name_key(column.name)))) is None:
        raise InputError(f"the policy needs the column {column.name!r}, which the log lacks")
    own, values = data.schema.columns[place], data.observations[:][:, place]
    if (own.kind == "category") != (column.kind == "category"):
        raise InputError(
            f"column {column.name!r} holds a {own.kind}, but the policy learned on a {column.kind}"
        )
    if column.kind != "category":
        return column, values
    labels, codes = _merged(column.labels, own.labels)
    return replace(column, labels=labels), np.append(codes, np.nan)[
        np.nan_to_num(values, nan=-1).astype(int)
    ]
