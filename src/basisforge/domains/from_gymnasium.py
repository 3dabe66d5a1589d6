"""Any Gymnasium environment as a simulator."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import gymnasium as gym
import numpy as np
from pydantic import Field

from basisforge.domains.action_spaces import Actions, actions_of, supplied_names
from basisforge.domains.simulator import RUNNING, TERMINATED, TRUNCATED, Episodes, Simulator
from basisforge.domains.spaces import MASK, Bounded, flatten, image_of, space_columns
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.settings import Count
from basisforge.logs.options import MAX_ACTIONS
from basisforge.transitions.cells import label_index
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack, Observations
from basisforge.transitions.names import name_key
from basisforge.transitions.pixels import ImageForm, as_bytes
from basisforge.transitions.schema import Schema

_HORIZON_WITHOUT_LIMIT = 1000


class GymnasiumDynamics:
    """Steps an environment, and writes its observations as a policy's schema has them."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        schema: Schema,
        order: Sequence[int],
        actions: Sequence[tuple[int, Any]],
    ) -> None:
        """`actions` has the place in a mask, and the value, of each of the schema's."""
        self._env, self._space = env, env.observation_space
        self._order = None if list(order) == sorted(order) else list(order)
        self._places, self._actions = map(list, zip(*actions, strict=True))
        self._coded = [(i, c.labels) for i, c in enumerate(schema.columns) if c.kind == "category"]
        self._mask: Any = None
        self._pixel_range = schema.image and schema.pixel_range

    def reset(self, state: Array, seed: int) -> None:
        result: Any = self._env.reset(seed=int(seed) % 2**32)  # the most that np.random.seed takes
        with_info = (
            isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict | None)
        )
        self._write(state, *(result if with_info else (result, None)))

    def legal(self, state: Array, mask: Array) -> None:
        mask[:] = True if self._mask is None else np.asarray(self._mask)[self._places]

    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        value = copy(self._actions[action])  # an environment may change an array
        observation, reward, terminated, truncated, info = self._env.step(value)
        self._write(state, observation, info)
        reward = reward.item() if isinstance(reward, np.ndarray) else reward
        return float(reward), TERMINATED if terminated else TRUNCATED if truncated else RUNNING

    def _write(self, state: Array, observation: Any, info: dict[str, Any] | None) -> None:
        plain = isinstance(observation, np.ndarray)
        values = observation.ravel() if plain else flatten(self._space, observation)
        if self._pixel_range:
            values = as_bytes(values, self._pixel_range)
        state[:] = values if self._order is None else values[self._order]
        for place, labels in self._coded:
            state[place] = label_index(labels, int(state[place]))
        holder = observation if isinstance(observation, dict) and MASK in observation else info
        self._mask = holder.get(MASK) if holder else None
        if getattr(self._mask, "ndim", 1) == 2:  # stacked with the frames
            self._mask = self._mask[-1]


class GymnasiumSimulator(Simulator):
    """An environment from Gymnasium's registry. An `action_mask`, in `info` or a Dict, binds."""

    samples: ClassVar[Mapping[str, Any]] = {"steps": [10_000], "collector": "explore"}

    gymnasium: str
    """The id, or `module:id` for an environment that importing `module` registers."""
    options: dict[str, Any] = {}  # noqa: RUF012
    """Keyword arguments for `gymnasium.make`."""
    frames: Count = 1
    """How many successive observations a policy sees at once."""
    columns: list[str] | None = None
    """Names for the entries of a flat observation, in order."""
    actions: list[str] | None = None
    """Names for the actions, in order. `act`, `policy.py` and a teacher then use these."""
    levels: (
        Annotated[Count, Field(ge=2, le=MAX_ACTIONS)] | Annotated[list[float], Field(min_length=1)]
    ) = 3
    """How many evenly spaced values each axis of a continuous action takes, or a list of them."""
    success: Literal["threshold", "terminated", "survived"] = "threshold"
    """What counts as success. `threshold` is a return of at least the spec's reward threshold."""
    horizon: Count = _HORIZON_WITHOUT_LIMIT
    """An episode is cut off after this many steps. The environment's own limit comes first."""

    def model_post_init(self, _: Any) -> None:
        spec = self.env.spec
        if "levels" in self.model_fields_set and not isinstance(
            self.env.action_space, gym.spaces.Box
        ):
            raise InputError(f"`levels` is for continuous actions, not {self.env.action_space}")
        if "horizon" not in self.model_fields_set and spec and spec.max_episode_steps:
            self.__dict__["horizon"] = spec.max_episode_steps
        self.state_schema()

    @cached_property
    def env(self) -> gym.Env[Any, Any]:
        env = self._make()
        return gym.wrappers.FrameStackObservation(env, self.frames) if self.frames > 1 else env

    def _make(self) -> gym.Env[Any, Any]:
        limit = {"max_episode_steps": self.horizon} if "horizon" in self.model_fields_set else {}
        try:
            return gym.make(
                self.gymnasium, **{"disable_env_checker": True, **limit, **self.options}
            )
        except (gym.error.Error, ImportError, TypeError) as error:
            raise InputError(f"cannot make the environment {self.gymnasium!r}: {error}") from None

    @cached_property
    def _image(self) -> ImageForm | None:
        space: Any = (self.env.env if self.frames > 1 else self.env).observation_space  # type: ignore[attr-defined]
        if (form := image_of(space)) is None:
            return None
        return form._replace(shape=(self.frames * form.shape[0], *form.shape[1:]))

    @cached_property
    def _columns(self) -> list[Bounded]:
        space = self.env.observation_space
        found = [] if self._image else list(space_columns(space))
        if self.columns and (self._image or isinstance(space, gym.spaces.Dict)):
            raise InputError("`columns` is for a flat observation, and not a Dict or an image")
        names: Any = self.columns or list(getattr(self.env.unwrapped, "observation_names", []))
        if self.frames > 1:
            back = reversed(range(self.frames))
            names = [f"{name} {n} back" if n else name for n in back for name in names]
        if self.columns:
            _check_names("columns", names, len(found))
        elif len(names) != len(found) or space != self.env.unwrapped.observation_space:
            return found
        return [
            each._replace(column=replace(each.column, name=name))
            for each, name in zip(found, names, strict=True)
        ]

    @cached_property
    def _actions(self) -> Actions:
        return actions_of(self.env.action_space, self.levels)

    def state_schema(self) -> Schema:
        (labels, _, axes), names = self._actions, supplied_names(self.env)
        if self.actions:
            _check_names("actions", self.actions, len(labels))
            labels, names, axes = tuple(self.actions), (), 0
        columns = tuple(item.column for item in self._columns)
        names *= len(set(names)) == len(names) == len(labels)
        return replace(Schema(columns, labels, names, *self._image or ()), axes=axes)

    def new_state(self) -> Array:
        return super().new_state().astype(np.uint8 if self._image else np.float64)

    def observe(self, states: Array, rng: np.random.Generator) -> Observations:
        if not self._image:
            return states
        frames = states.reshape(len(states) * self._image.shape[0], -1)
        return FrameStack.of(frames, np.arange(len(frames)).reshape(len(states), -1))

    def dynamics(self) -> GymnasiumDynamics:
        return self.connect(self.state_schema())

    def connect(self, schema: Schema) -> GymnasiumDynamics:
        own = self.state_schema()
        if schema.width != own.width:
            raise InputError(
                f"{self.gymnasium} gives {own.width} values in an observation, but the data has "
                f"{schema.width}: {', '.join(column.name for column in schema.columns)}"
            )
        lists = own.actions, own.action_names, self._actions.labels
        places = [max(label_index(known, a) for known in lists) for a in schema.actions]
        if -1 in places:
            stray = schema.actions[places.index(-1)]
            raise InputError(
                f"{self.gymnasium} has no action {stray!r}. {choices(stray, own.actions)}"
            )
        actions = [(place, self._actions.values[place]) for place in places]
        return GymnasiumDynamics(self.env, schema, self._order(schema), actions)

    def check_log(self, transitions: Transitions) -> None:
        """Refuse a log whose columns cannot be this environment's observations."""
        self.connect(schema := transitions.schema)
        for place, (column, own) in enumerate(
            zip(schema.columns, self._order(schema), strict=True)
        ):
            _, low, high = self._columns[own]
            values, margin = transitions.observations[:][:, place], 0.01 * (high - low)
            outside = values[(values < low - margin) | (values > high + margin)]
            if column.kind == "number" and len(outside):
                raise InputError(
                    f"column {column.name!r} holds {outside[0]:g}, but value {own} of "
                    f"{self.gymnasium}'s observation lies in [{low:g}, {high:g}]. The log's "
                    "observation columns must come in the environment's order."
                )

    def _order(self, schema: Schema) -> list[int]:
        """Match columns by name where the names are the environment's, and else by position."""
        own = [item.column.name for item in self._columns]
        names = [c.name for c in schema.columns]
        return [own.index(n) for n in names] if set(own) == set(names) else list(range(len(own)))

    def succeeded(self, episodes: Episodes) -> Array | None:
        if self.success != "threshold":
            return episodes.terminated == (self.success == "terminated")
        threshold = self.env.spec and self.env.spec.reward_threshold
        return None if threshold is None else episodes.returns >= threshold


def _check_names(option: str, names: Sequence[str], count: int) -> None:
    if len(set(map(name_key, names))) != count or len(names) != count:
        raise InputError(f"`{option}` must give {count} different names, and gives {list(names)}")


class GivenEnvironment(GymnasiumSimulator):
    """An environment that the caller made."""

    made: Annotated[Any, Field(exclude=True)]

    def _make(self) -> gym.Env[Any, Any]:
        return self.made
