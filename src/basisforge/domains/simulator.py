"""What a simulator is: settings that yield dynamics, a schema and a paper's conventions."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar, cast

import gymnasium
import numpy as np

from basisforge.domains.camera import Camera, photograph, watching
from basisforge.domains.chance import episode_seeds
from basisforge.domains.meter import Meter
from basisforge.features.dense import DenseFeatures
from basisforge.features.maps import Actor
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel_for
from basisforge.foundation.errors import InputError
from basisforge.foundation.settings import Count, Settings
from basisforge.policy.learned import LearnedPolicy
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import Observations
from basisforge.transitions.schema import Schema

F = TypeVar("F", bound=Callable[..., Any])

RUNNING, TERMINATED, TRUNCATED = 0, 1, 2


class Dynamics(Protocol):
    """A compiled NamedTuple, or any Python object, that changes a state vector in place."""

    def reset(self, state: Array, seed: int) -> None:
        """Draw a start state, with `uniform(seed, -1)`, `uniform(seed, -2)` and so on."""

    def legal(self, state: Array, mask: Array) -> None:
        """Flag the actions that may be taken."""

    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        """Return the reward, and RUNNING, TERMINATED or TRUNCATED. `chance` is in [0, 1)."""


class Episodes(NamedTuple):
    """One entry for each simulated episode."""

    returns: Array
    values: Array  # discounted
    steps: Array
    terminated: Array


class Simulator(Settings):
    """A source of episodes. Get one from `make_simulator`, or write your own.

    A subclass gives `state_schema` and `dynamics`, and overrides what else differs. Its annotated
    fields are its options in a config.

    Example:
        >>> maze = basisforge.make_simulator("maze", noise=0.2)
        >>> isinstance(maze, basisforge.Simulator), maze.horizon
        (True, 100)
    """

    gamma: ClassVar[float] = 0.99
    samples: ClassVar[Mapping[str, Any]] = {"steps": [10_000]}  # defaults for a config's `samples`
    paper: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # what `preset: paper` adds, by learner
    has_exact_metrics: ClassVar[bool] = False  # whether evaluation compares with the optimum

    horizon: Count = 100
    """An episode is cut off after this many steps."""

    @cached_property
    def meter(self) -> Meter:
        """Counts the steps that collectors and rollouts take."""
        return Meter()

    def within(self, steps: float) -> Self:
        """Return the same simulator, with a budget that is a part of this one's."""
        limited = self.model_copy()
        limited.__dict__["meter"] = Meter(steps, self.meter)
        return limited

    def for_tests(self) -> Self:
        """Return the simulator of test episodes, if it differs from what learners meet."""
        return self

    def state_schema(self) -> Schema:
        raise NotImplementedError

    def dynamics(self) -> Dynamics:
        raise NotImplementedError

    def succeeded(self, episodes: Episodes) -> Array | None:
        """Flag the episodes that count as a success, if the task has such a notion."""
        return episodes.terminated

    def chance_edges(self) -> Array | None:
        """For a finite domain, the points of [0, 1] between which `chance` changes nothing."""
        return None

    def start_states(self) -> tuple[Array, Array]:
        """For a finite domain, the states that `reset` can give and their probabilities."""
        self.dynamics().reset(state := self.new_state(), 0)
        return state[None], np.ones(1)

    def observed_schema(self) -> Schema:
        """What a policy observes."""
        return self.state_schema()

    def observe(self, states: Array, rng: np.random.Generator) -> Observations:
        """Return what a policy observes in each state."""
        if not (shape := self.observed_schema().image):
            return states
        return photograph(self.camera(int(episode_seeds(rng, 1)[0])), states, shape)

    def observation_space(self) -> gymnasium.Space[Any]:
        """The space of a state, for the Gymnasium environment."""
        raise NotImplementedError

    def new_state(self) -> Array:
        return np.zeros(self.state_schema().width)

    def camera(self, seed: int) -> Camera:
        """For a domain whose states are seen as images, what draws them."""
        raise NotImplementedError

    def files(self) -> list[Path]:
        """The user's files that the simulator reads."""
        return []

    def connect(self, schema: Schema) -> Dynamics:
        """Return the dynamics for policies with this schema."""
        if schema not in (self.state_schema(), self.observed_schema()):
            raise InputError("the policy was learned on other columns or actions than the domain's")
        return self.dynamics()

    def check_log(self, transitions: Transitions) -> None:
        """Refuse a log whose columns cannot be this simulator's observations."""
        self.connect(transitions.schema)

    def actor(self, policy: LearnedPolicy, seed: int) -> Actor:
        """Return a policy's actor for states, behind a camera if it looks at images of them."""
        if policy.schema.image and not self.state_schema().image:
            layers = cast(DenseFeatures, policy.features).layers(policy.weights)
            return watching(self.camera(seed), policy.schema.image[0], *layers)
        return policy.actor()


def is_compiled(dynamics: Dynamics) -> bool:
    return isinstance(dynamics, tuple)


def loop_for(dynamics: Dynamics, loop: F) -> F:
    """Return a kernel as it is for compiled dynamics, and as plain Python for any other."""
    return kernel_for(loop, dynamics) if is_compiled(dynamics) else loop.py_func  # type: ignore[attr-defined]
