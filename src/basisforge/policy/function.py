"""A user's own function as a policy."""

import inspect
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, choices
from basisforge.policy.protocol import Function, Policy
from basisforge.transitions.cells import label_index
from basisforge.transitions.frames import Observations
from basisforge.transitions.names import action_value, find_name, flat
from basisforge.transitions.schema import Label, Schema


class FunctionPolicy(Policy):
    """Calls a function with each observation by column names, or as an array if it is an image.

    A function with a parameter `legal` is also given the set of labels that it may choose.
    """

    def __init__(self, function: Function, schema: Schema) -> None:
        self.schema, self._function, self._takes_legal = schema, function, False
        with suppress(ValueError):  # some built-in functions have no signature
            self._takes_legal = "legal" in inspect.signature(function).parameters

    def choose(self, observations: Observations, legal: Array | None = None) -> Array:
        actions = np.array([self._index(a) for a in self.answers(observations, legal)], np.int64)
        if legal is not None and not (allowed := legal[np.arange(len(actions)), actions]).all():
            row = allowed.argmin()
            raise InputError(
                f"the function chose {self.schema.actions[actions[row]]!r} where only "
                f"{sorted(self._labels(legal[row]))} are legal. Give it a parameter `legal`."
            )
        return actions

    def answers(self, observations: Observations, legal: Array | None = None) -> Iterator[Any]:
        """Yield what the function returns for each encoded observation."""
        if shape := self.schema.image:
            rows: Any = (observations[row].reshape(shape) for row in range(len(observations)))
        else:
            rows = map(_Row, self.schema.decode(observations[:]))
        for place, row in enumerate(rows):
            function = self._function
            if self._takes_legal:
                labels = None if legal is None else self._labels(legal[place])
                function = partial(function, legal=labels or set(self.schema.actions) or None)
            yield _answer(function, row)

    def _labels(self, flags: Array) -> set[Label]:
        return {self.schema.actions[place] for place in np.flatnonzero(flags)}

    @cached_property
    def _levels(self) -> Array:
        """Each action's values, of which an amount is taken to be the nearest."""
        return np.array([flat(action_value(a, self.schema.axes)) for a in self.schema.actions])

    def _index(self, answer: Any) -> int:
        values, axes = flat(answer), self.schema.axes
        if len(values) == axes and all(isinstance(value, int | float) for value in values):
            return int(np.argmin(np.sum((self._levels - values) ** 2, axis=1)))
        answer = values[0] if len(values) == 1 else answer
        for labels in (self.schema.actions, self.schema.action_names):
            if (place := label_index(labels, answer)) >= 0:
                return place
        valid = choices(answer, self.schema.actions)
        raise InputError(f"the function chose {answer!r}, which is not an action here. {valid}")


class _Row(dict[str, Any]):
    def __missing__(self, name: Any) -> Any:
        if (found := find_name(name, self)) is None:
            raise InputError(f"the function asks for the column {name!r}. {choices(name, self)}")
        return self[found]


def _answer(function: Function, row: Any) -> Any:
    """A missing value is None. If the function compares that with a number, it is NaN instead."""
    try:
        return function(row)
    except TypeError:
        if not isinstance(row, _Row) or None not in row.values():
            raise
    return function(_Row({name: math.nan if cell is None else cell for name, cell in row.items()}))
