"""Observations and actions in the terms of another schema."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, as_input_error, choices
from basisforge.transitions.cells import FALSE_WORDS, TRUE_WORDS, label_index, label_key
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import Observations
from basisforge.transitions.names import find_name
from basisforge.transitions.schema import Column, Label, Schema


def label_places(labels: Sequence[Label], known: Sequence[Label]) -> Array:
    """Return each label's index among the known ones, or -1."""
    exact = {label: place for place, label in enumerate(known)}
    # Only a label with a like spelling can match, which spares comparing every pair.
    alike = {_spelling(label) for label in known}
    return np.array(
        [
            exact[x] if x in exact else label_index(known, x) if _spelling(x) in alike else -1
            for x in labels
        ],
        int,
    )


def further_labels(labels: Sequence[Label], known: Sequence[Label]) -> list[Label]:
    return [label for label in labels if label_index(known, label) < 0]


def in_label_order(labels: Sequence[Label]) -> tuple[Label, ...]:
    """Sort labels, with numbers before words."""
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def action_costs(costs: Mapping[str, float], actions: Sequence[Label]) -> Array:
    """Return each action's cost, which is 0 unless it is given."""
    found = np.zeros(len(actions) + 1)
    found[[label_index(actions, label) for label in costs]] = list(costs.values())
    return found[:-1]


def _spelling(label: Label) -> str:
    word = label_key(str(label)).removesuffix(".0").lstrip("0")
    return "" if word in (*TRUE_WORDS, *FALSE_WORDS) else word


class Recoding:
    """Finds a policy's columns among a log's by name, and their labels by spelling."""

    def __init__(self, source: Schema, target: Schema) -> None:
        # Format version 1 held channels that come first as one part.
        if math.prod(source.image or [0]) != math.prod(target.image or [0]):
            raise InputError("the observations do not have the shape that the policy learned on")
        self._same = source.columns == target.columns
        names = {column.name: place for place, column in enumerate(source.columns)}
        self._places = [names[_found(column.name, names)] for column in target.columns]
        self._pairs = [
            (source.columns[place], column)
            for place, column in zip(self._places, target.columns, strict=True)
        ]
        self._codes = {}
        for place, (given, wanted) in enumerate(self._pairs):
            if given.kind == "category" != wanted.kind:
                raise InputError(
                    f"column {wanted.name!r} holds labels, but the policy takes a {wanted.kind}"
                )
            if wanted.kind == "category" and given.kind != "number":
                self._codes[place] = np.append(label_places(given.labels, wanted.labels), -1)

    def __call__(self, observations: Observations) -> Observations:
        if self._same:
            return observations
        values = observations[:][:, self._places]
        for place, (given, wanted) in enumerate(self._pairs):
            if wanted.kind == "category":
                present = ~np.isnan(values[:, place])
                values[present, place] = self._labels(place, given, values[present, place])
        return np.ascontiguousarray(values)

    def _labels(self, place: int, given: Column, values: Array) -> Array:
        if place in self._codes:
            return self._codes[place][values.astype(int)]
        distinct, index = np.unique(values, return_inverse=True)
        return label_places(given.decode(distinct), self._pairs[place][1].labels)[index]


def _found(name: str, among: dict[str, int]) -> str:
    with as_input_error():
        if (found := find_name(name, among)) is None:
            raise InputError(f"the policy needs the column {name!r}. {choices(name, among)}")
    return found


def with_columns(data: Transitions, columns: tuple[Column, ...]) -> Transitions:
    """Return the steps as seen through these columns and their labels."""
    schema = replace(data.schema, columns=columns)
    recode = Recoding(data.schema, schema)
    return data.mapped(lambda d: replace(d, schema=schema, observations=recode(d.observations)))


def with_context_columns(data: Transitions, columns: tuple[Column, ...]) -> Transitions:
    """Return the steps with their context coded as these columns code it."""
    if data.context is None:
        return data
    recode = Recoding(Schema(data.context_columns, ()), Schema(columns, ()))
    return replace(data, context=recode(data.context)[:], context_columns=columns)


def with_actions(data: Transitions, actions: Sequence[Label]) -> Transitions:
    """Return the steps with further actions that were never taken, after their own."""
    own = data.schema.actions
    new = further_labels(actions, own)
    if len(new) == len(actions):
        raise InputError(f"the log has none of the policy's actions. {choices('', actions)}")
    if not new:
        return data
    schema = replace(data.schema, actions=(*own, *new), action_names=())

    def widened(part: Transitions) -> Transitions:
        legal = None if part.legal is None else np.pad(part.legal, ((0, 0), (0, len(new))))
        return replace(part, schema=schema, legal=legal)

    return data.mapped(widened)
