"""Gymnasium's observation spaces as named columns."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.transitions.names import word_flags
from basisforge.transitions.pixels import ImageForm, image_form
from basisforge.transitions.schema import Column

MASK = "action_mask"


class Bounded(NamedTuple):
    column: Column
    low: float
    high: float


def image_of(space: Space[Any]) -> ImageForm | None:
    """Return the form of an image, which may be all that a Dict holds beside a mask."""
    if isinstance(space, spaces.Dict) and len(parts := _observed_parts(space)) == 1:
        (space,) = parts.values()
    if isinstance(space, spaces.MultiBinary):
        return image_form(space.shape, np.dtype(bool), 0, 1)
    if not isinstance(space, spaces.Box):
        return None
    return image_form(space.shape, np.dtype(space.dtype), space.low.min(), space.high.max())


def space_columns(space: Space[Any], name: str = "") -> Iterator[Bounded]:
    """Yield a column for each number of an observation, in the order of `flatten`."""
    stem = name or "observation"
    if isinstance(space, spaces.Dict):
        for key, part in _observed_parts(space).items():
            yield from space_columns(part, f"{name}_{key}" if name else str(key))
    elif isinstance(space, spaces.Tuple):
        for place, part in enumerate(space.spaces):
            yield from space_columns(part, f"{stem}_{place}")
    elif _is_text(space):
        for label, _ in word_flags(stem, ""):
            yield Bounded(Column(label, "boolean", (False, True)), 0, 1)
    elif isinstance(space, spaces.Discrete):
        yield _discrete(stem, int(space.start), int(space.n))
    elif isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        size = math.prod(space.shape)
        for i, label in enumerate([f"{stem}_{i}" for i in range(size)] if size > 1 else [stem]):
            if isinstance(space, spaces.Box):
                column = Column(label, whole=np.dtype(space.dtype).kind != "f")
                yield Bounded(column, float(space.low.flat[i]), float(space.high.flat[i]))
            elif isinstance(space, spaces.MultiBinary):
                yield Bounded(Column(label, "boolean", (False, True)), 0, 1)
            else:
                yield _discrete(label, int(space.start.flat[i]), int(space.nvec.flat[i]))
    else:
        raise InputError(f"observations from {space} are not supported: they have no fixed size")


def flatten(space: Space[Any], observation: Any) -> Array:
    if isinstance(space, spaces.Dict):
        return np.concatenate(
            [flatten(part, observation[k]) for k, part in _observed_parts(space).items()]
        )
    if isinstance(space, spaces.Tuple):
        return np.concatenate(list(map(flatten, space.spaces, observation)))
    if isinstance(observation, str):
        return np.array([flag for _, flag in word_flags("", observation)])
    return np.ravel(observation)


def _observed_parts(space: spaces.Dict) -> dict[str, Space[Any]]:
    return {key: part for key, part in space.spaces.items() if key != MASK}


def _is_text(space: Space[Any]) -> bool:
    return isinstance(space, spaces.Text) or getattr(space.dtype, "kind", "") == "U"


def _discrete(name: str, start: int, count: int) -> Bounded:
    column = Column(name, "category", tuple(range(start, start + count)))
    return Bounded(column, start, start + count - 1)
