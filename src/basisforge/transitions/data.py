"""The one type that every source of experience becomes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.foundation.hdf5 import Group, loading, save_file
from basisforge.foundation.seeds import spaced
from basisforge.transitions.frames import FrameStack, Observations, stacked, take
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Column, Schema

PER_STEP = (
    *("actions", "rewards", "terminated", "truncated", "censored", "episode", "probabilities"),
    *("person", "cluster", "period", "later", "group"),
)
PER_OBSERVATION = ("observations", "legal", "true_states", "context")
_LEAST_KEPT = 100  # episodes
DEFAULT_GAMMA = 0.99
MIN_EPISODES = 5  # the usual threshold for a published cell in statistical disclosure control


@dataclass(frozen=True, repr=False)
class Transitions:
    """Steps of experience in episode order.

    Step i goes from observation `state[i]` to observation `state[i] + 1`, so an unbroken run of
    T steps holds T + 1 observations. `terminated` means that nothing follows; `truncated` means
    that the record stops while the future still has value.

    Get one from `read_transitions`, `open_transitions` or `collect`, and store it with `save`.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> log.episodes, log.schema.actions
        (1200, ('high', 'low', 'none'))
    """

    schema: Schema
    observations: Observations  # (m, width)
    state: Array  # (n,), like the five below
    actions: Array  # indices into schema.actions
    rewards: Array
    terminated: Array
    truncated: Array
    episode: Array  # numbered from 0
    probabilities: Array | None = None  # (n,) chance that the behaviour took the logged action
    person: Array | None = None  # (n,) whose step it is, where one may have several episodes
    later: Array | None = None  # (n,) flags the latest episodes, where only they are to judge
    group: Array | None = None  # (n,) the episode's place among `log.groups`
    legal: Array | None = None  # (m, actions)
    true_schema: Schema | None = None
    true_states: Array | None = None  # (m, ...) what a simulator's images show
    gamma: float | None = None  # the source's own discount
    provenance: Mapping[str, Any] = field(default_factory=dict)  # the settings and seed used
    log: LogOrigin | None = None  # None for a simulator's sample
    # (n,) the record does not show what followed, and the next observation only repeats this one.
    censored: Array | None = None
    cluster: Array | None = None  # (n,) the day or other group, where each was given one action
    period: Array | None = None  # (n,) the decision's day, or another number that grows with time
    context: Array | None = None  # (m, ...) known before the decision, and hidden from the policy
    context_columns: tuple[Column, ...] = ()

    def __len__(self) -> int:
        return len(self.state)

    def __repr__(self) -> str:
        return f"<Transitions: {len(self):,} steps in {self.episodes:,} episodes>"

    @property
    def episodes(self) -> int:
        return int(self.episode[-1]) + 1

    @property
    def total_steps(self) -> int:
        return len(self)

    @property
    def is_simulated(self) -> bool:
        return "simulator" in self.provenance.get("source", {})

    @property
    def min_episodes(self) -> int:
        """The fewest episodes that a stored label, centre or table key may rest on."""
        default = 1 if self.is_simulated else MIN_EPISODES
        return (self.log or LogOrigin()).options.get("min_episodes", default)

    def with_min_episodes(self, least: int) -> Self:
        origin = self.log or LogOrigin()
        return replace(self, log=replace(origin, options={**origin.options, "min_episodes": least}))

    @property
    def total_episodes(self) -> int:
        return sum(part.episodes for part in self.parts())

    @property
    def longest(self) -> int:
        """The number of steps in the longest episode."""
        return int(np.bincount(self.episode).max())

    def rewards_by_ending(self) -> tuple[Array, Array]:
        """Return the rewards paid along episodes, and those paid as one terminates."""
        return self.rewards[~self.terminated], self.rewards[self.terminated]

    @property
    def next_state(self) -> Array:
        return self.state + 1

    @property
    def first_steps(self) -> Array:
        """The index of each episode's first step."""
        return np.flatnonzero(np.diff(self.episode, prepend=-1))

    @property
    def last_steps(self) -> Array:
        return np.flatnonzero(np.diff(self.episode, append=-1))

    @property
    def continued(self) -> Array:
        """Whether the following step starts where this one ends."""
        return np.diff(self.state, append=-1) == 1

    @property
    def times(self) -> Array:
        """Each step's place in its episode, from 0."""
        return np.arange(len(self)) - self.first_steps[self.episode]

    def returns(self, gamma: float = 1.0) -> Array:
        """Return each episode's discounted sum of rewards."""
        return np.bincount(self.episode, self.rewards * gamma**self.times)

    def select(self, steps: Array | slice) -> "Transitions":
        """Return the steps of a slice or a mask, with only the observations that they use."""
        state = self.state[steps]
        if isinstance(steps, slice):
            used: Any = slice(state[0], state[-1] + 2)
            state = state - state[0]
        else:
            used = np.zeros(len(self.observations), bool)
            used[state] = used[state + 1] = True
            state = np.cumsum(used)[state] - 1
        kept = {n: v[steps] for n in PER_STEP if (v := getattr(self, n)) is not None}
        kept["episode"] = np.cumsum(np.diff(kept["episode"], prepend=-1) != 0) - 1
        for name in PER_OBSERVATION:
            if (rows := getattr(self, name)) is not None:
                kept[name] = take(rows, used)
        return replace(self.in_memory(), state=state, **kept)

    def only(self, steps: Array) -> "Transitions":
        """Return the flagged steps. An episode that loses its end is cut short."""
        kept = self.select(steps)
        return replace(kept, truncated=(np.diff(kept.episode, append=-1) != 0) & ~kept.terminated)

    @property
    def has_one_return(self) -> bool:
        """Whether the reward never varies, and no episode's length can make up for that."""
        early = self.terminated[self.times < self.longest - 1].any()
        first = self.rewards[0]
        return not (early and first) and all((p.rewards == first).all() for p in self.parts())

    def followed(self) -> "Transitions":
        """Return the steps whose next observation is known."""

        def known(part: Transitions) -> Transitions:
            if part.censored is None or not part.censored.any():
                return part
            return replace(part.only(~part.censored), censored=None)

        return self if self.censored is None else self.mapped(known)

    def thinned(self, steps: int) -> "Transitions":
        """Return about so many steps at most: evenly spaced episodes."""
        return self if len(self) <= steps else self.select(self.thinning(steps))

    def thinning(self, steps: int) -> Array:
        """Flag the steps that `thinned` keeps. Few long episodes are shortened, and not dropped."""
        stride = min(-(-len(self) // steps), max(self.episodes // _LEAST_KEPT, 1))
        chosen = np.zeros(self.episodes, bool)
        chosen[spaced(self.episodes, -(-self.episodes // stride))] = True
        kept = chosen[self.episode]
        if kept.sum() <= 2 * steps:
            return kept
        return kept & (self.times < np.partition(self.times[kept], steps)[steps].clip(1))

    def in_memory(self) -> "Transitions":
        """Return these steps, or of a `Streamed` log only its sample."""
        return self

    def parts(self) -> Iterator["Transitions"]:
        """Yield all steps, in as many parts as they are stored in."""
        yield self

    def mapped(self, change: Callable[["Transitions"], "Transitions"]) -> "Transitions":
        """Return the steps with a change that is made to each part."""
        return change(self)

    def chunks(self, steps: int) -> Iterator["Transitions"]:
        """Yield all steps, at most so many at a time, in whole episodes."""
        for part in self.parts():
            start, ends = 0, np.append(part.first_steps[1:], len(part))
            while start < len(part):
                whole = ends[(start < ends) & (ends <= start + steps)]
                stop = int(whole[-1]) if len(whole) else start + steps
                yield part if stop - start == len(part) else part.select(slice(start, stop))
                start = stop

    @property
    def units(self) -> Array:
        """Each step's independent unit, numbered from 0: its cluster, person or episode."""
        return self.people if self.cluster is None else np.unique_inverse(self.cluster)[1]

    @property
    def people(self) -> Array:
        """Each step's person, numbered from 0, or else its episode."""
        return self.episode if self.person is None else np.unique_inverse(self.person)[1]

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    def episode_counts(self, groups: Array, count: int) -> Array:
        """Return how many people have a step in each group, given each step's group or -1."""
        pairs = np.unique((groups * self.episodes + self.people)[groups >= 0])
        return np.bincount(pairs // self.episodes, minlength=count)

    def folds(self, count: int, rng: np.random.Generator) -> Array:
        """Return a fold for each step. Units stay whole, unless there are too few to share."""
        unit = self.units
        if unit.max() + 1 < (2 * count if self.person is None else count):
            unit = np.arange(len(self)) * min(4 * count, len(self)) // len(self)
        return rng.permutation(np.arange(unit.max() + 1) % count)[unit]

    def joined(self, later: "Transitions") -> "Transitions":
        """Return these episodes and then those of another sample from the same source."""
        held, parts = len(self.observations), {}
        moved = replace(later, state=later.state + held, episode=later.episode + self.episodes)
        for name in (*PER_STEP, "state", "true_states", "context"):
            both = getattr(self, name), getattr(moved, name)
            parts[name] = None if any(part is None for part in both) else np.concatenate(both)
        if self.legal is not None or later.legal is not None:
            parts["legal"] = np.concatenate([self.allowed(), later.allowed()])
        return replace(self, observations=stacked(self.observations, later.observations), **parts)  # type: ignore[arg-type]

    def allowed(self) -> Array:
        """Return `legal`, or all true where the source has no masks."""
        shape = len(self.observations), len(self.schema.actions)
        return np.ones(shape, bool) if self.legal is None else self.legal

    def with_true_state(self) -> "Transitions":
        """Return the same steps as seen without the images."""
        if self.true_schema is None or self.true_states is None:
            if self.schema.image:
                raise InputError("this source has only images, and no true state to observe")
            return self
        shown = {"schema": self.true_schema, "observations": self.true_states}
        return replace(self, **shown, true_schema=None, true_states=None)  # type: ignore[arg-type]

    def save(self, path: str | Path) -> None:
        """Write a transition file."""
        save_file(path, "transitions", self.to_tree())

    def to_tree(self) -> dict[str, Any]:
        tree = vars(self) | {"min_episodes": self.min_episodes}
        tree["schema"] = self.schema.to_json()
        tree["true_schema"] = self.true_schema and self.true_schema.to_json()
        tree["context_columns"] = list(map(vars, self.context_columns)) or None
        tree["log"] = self.log and vars(self.log)
        if isinstance(self.observations, FrameStack):
            tree["observations"] = Group(vars(self.observations))
        return tree

    @classmethod
    def from_tree(cls, tree: Group) -> "Transitions":
        stored = {item.name: tree[item.name] for item in fields(cls) if item.name in tree}
        for name in {"schema", "true_schema"} & set(stored):
            stored[name] = Schema.from_json(stored[name])
        stored["context_columns"] = tuple(map(Column.from_json, tree.get("context_columns", ())))
        if isinstance(stored["observations"], Group):
            stored["observations"] = FrameStack(**stored["observations"])
        if "min_episodes" not in tree:  # format version 1
            return cls(**stored, log=LogOrigin.from_format_1(stored.get("provenance", {})))
        stored["log"] = LogOrigin(**tree["log"]) if "log" in tree else None
        data, least = cls(**stored), tree["min_episodes"]
        return data if least == data.min_episodes else data.with_min_episodes(least)


def check_transitions(given: object) -> None:
    if not isinstance(given, Transitions):
        kind = type(given).__name__
        raise InputError(f"this takes Transitions, not a {kind}: use `read_transitions` first")


def load_transitions(path: str | Path) -> Transitions:
    with loading(path, "transitions") as tree:
        return Transitions.from_tree(tree)
