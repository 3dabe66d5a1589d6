"""Gymnasium's action spaces as a list of actions."""

import itertools
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from basisforge.foundation.errors import InputError
from basisforge.logs.options import MAX_ACTIONS
from basisforge.transitions.schema import Label


class Actions(NamedTuple):
    labels: tuple[Label, ...]
    values: list[Any]  # as the environment takes them
    axes: int  # as a schema has it


def actions_of(space: Any, levels: int | Sequence[float]) -> Actions:
    """Return every combination of the axes' values."""
    if isinstance(space, gym.spaces.Discrete):
        numbers = range(int(space.start), int(space.start + space.n))
        return Actions(tuple(numbers), list(numbers), 0)
    axes = _axes(space, levels)
    if (count := math.prod(map(len, axes))) > MAX_ACTIONS:
        fewer = "Set fewer `levels`, or wrap" if isinstance(space, gym.spaces.Box) else "Wrap"
        raise InputError(
            f"{space} makes {count:,} actions, and the limit is {MAX_ACTIONS}. {fewer} the "
            "environment in an `ActionWrapper` that offers only the combinations that matter."
        )
    points = list(itertools.product(*axes))
    labels = tuple(json.dumps(point) if len(axes) > 1 else point[0] for point in points)
    return Actions(
        labels, [np.array(p, space.dtype).reshape(space.shape) for p in points], len(axes)
    )


def _axes(space: Any, levels: int | Sequence[float]) -> list[Sequence[Any]]:
    if isinstance(space, gym.spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, gym.spaces.MultiDiscrete):
        return list(map(range, space.start.flat, (space.start + space.nvec).flat))
    if not isinstance(space, gym.spaces.Box):
        raise InputError(
            f"actions must be Discrete, Box, MultiDiscrete or MultiBinary, and these are {space}"
        )
    whole = np.dtype(space.dtype).kind != "f"
    ends = zip(space.low.flat, space.high.flat, strict=True)
    # By way of its text, a bound in single precision is the number that its author wrote.
    return [_levels(float(str(low)), float(str(high)), levels, whole) for low, high in ends]


def _levels(low: float, high: float, levels: int | Sequence[float], whole: bool) -> list[float]:
    if isinstance(levels, int):
        if math.isinf(high - low):
            raise InputError("the actions have no bounds, so give `levels` as a list of values")
        spaced = (low + (high - low) * step / (levels - 1) for step in range(levels))
        levels = [min(max(float(f"{round(value, 12):.6g}"), low), high) for value in spaced]
    if not low <= min(levels) <= max(levels) <= high:
        raise InputError(f"`levels` must lie within the actions' range, {low:g} to {high:g}")
    return sorted({round(value) if whole else value + 0.0 for value in levels})


def supplied_names(env: gym.Env[Any, Any]) -> tuple[str, ...]:
    """Return an environment's own names for its actions, as ours, Atari and MiniGrid give them."""
    inner: Any = env.unwrapped
    if inner.action_space is not env.action_space:
        return ()
    if hasattr(inner, "get_action_meanings"):
        return tuple(inner.get_action_meanings())
    members = getattr(getattr(inner, "actions", None), "__members__", ())
    return tuple(map(str, getattr(inner, "action_names", members)))
