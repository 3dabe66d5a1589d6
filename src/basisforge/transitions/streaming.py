"""Logs and transition files that are larger than memory."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial, reduce
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.hdf5 import Group, loading, save_file
from basisforge.transitions.data import Transitions, load_transitions
from basisforge.transitions.frames import FrameStack

# A file with more steps than this is streamed, in chunks of about so many numbers.
LARGE, _CHUNK_NUMBERS, _SAMPLED_CHUNKS = 1_000_000, 400_000, 4
_LARGE_PIXELS = 1_000_000_000


class Rest(NamedTuple):
    """The steps that are not in memory."""

    steps: int
    read: Callable[[], Iterator[Transitions]]


@dataclass(frozen=True, repr=False, kw_only=True)
class Streamed(Transitions):
    """An even sample of a large log, whose other steps are read on each pass."""

    rest: Rest

    @classmethod
    def of(cls, sample: Transitions, rest: Rest) -> Transitions:
        return cls(**vars(sample), rest=rest) if rest.steps else sample

    @property
    def total_steps(self) -> int:
        return len(self) + self.rest.steps

    def in_memory(self) -> Transitions:
        return Transitions(**{item.name: getattr(self, item.name) for item in fields(Transitions)})

    def parts(self) -> Iterator[Transitions]:
        yield self.in_memory()
        yield from self.rest.read()

    def mapped(self, change: Callable[[Transitions], Transitions]) -> Transitions:
        rest = Rest(self.rest.steps, lambda: map(change, self.rest.read()))
        return Streamed.of(change(self.in_memory()), rest)

    def save(self, path: str | Path) -> None:
        if isinstance(self.observations, FrameStack):
            reduce(Transitions.joined, self.parts()).save(path)
        else:
            save_file(path, "transitions", self.in_memory().to_tree(), self._further_rows())

    def _further_rows(self) -> Iterator[dict[str, Array]]:
        held, episodes = len(self.observations), self.episodes
        for part in self.rest.read():
            moved = replace(part, state=part.state + held, episode=part.episode + episodes)
            yield {n: rows for n, rows in vars(moved).items() if isinstance(rows, np.ndarray)}
            held, episodes = held + len(part.observations), episodes + part.episodes


def _read(path: Path, ranges: Iterable[tuple[int, int]]) -> Iterator[Transitions]:
    with loading(path, "transitions", lazy=True) as tree:
        stored = Transitions.from_tree(tree)  # its arrays are still datasets on the disk
        for start, stop in ranges:
            part = stored.select(slice(start, stop))
            if isinstance(seen := part.observations, FrameStack):
                used, index = np.unique_inverse(seen.index)
                part = replace(part, observations=FrameStack(seen.frames[used], index))
            yield part


def open_transitions(path: str | Path, large: int = LARGE) -> Transitions:
    """Open a transition file that may be larger than memory.

    Args:
        path: a file that `Transitions.save` or the workflow wrote.
        large: a file with more steps than this, or with over a gigabyte of images, is streamed.

    Returns:
        The whole file, or an even sample of it whose other steps are read on each pass.

    Example:
        >>> basisforge.read_transitions("data/clinic.csv").save("clinic.h5")
        >>> basisforge.open_transitions("clinic.h5").episodes
        1200
    """
    with loading(path, "transitions", lazy=True) as tree:
        steps, seen = len(tree["state"]), tree["observations"]
        numbers = _CHUNK_NUMBERS // (seen.shape[1] + 4) if isinstance(seen, h5py.Dataset) else steps
        if isinstance(seen, Group):  # images count by the size of their distinct frames
            large = min(large, steps * _LARGE_PIXELS // seen["frames"].size)
            numbers = large // _SAMPLED_CHUNKS**2
        if steps <= large or "later" in tree:
            return load_transitions(path)
        size = max(1, min(numbers, large // _SAMPLED_CHUNKS))
        cuts = sorted(
            {
                0,
                steps,
                *(_episode_start(tree["episode"], at, size) for at in range(size, steps, size)),
            }
        )
    ranges = list(itertools.pairwise(cuts))
    sampled = {ranges[i] for i in np.linspace(0, len(ranges) - 1, _SAMPLED_CHUNKS).astype(int)}
    sample, *others = _read(Path(path), sorted(sampled))
    for other in others:
        sample = sample.joined(other)
    later = [each for each in ranges if each not in sampled]
    return Streamed.of(sample, Rest(steps - len(sample), partial(_read, Path(path), later)))


def _episode_start(episode: h5py.Dataset, at: int, within: int) -> int:
    """Return the next step that starts an episode, or `at` itself if none is near."""
    numbers = episode[at - 1 : at + within // 2]
    return at + int(np.argmax(numbers[1:] != numbers[0])) if len(numbers) > 1 else at
