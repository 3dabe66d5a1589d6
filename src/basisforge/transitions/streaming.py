"""Transition files that are larger than memory."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np

from basisforge.foundation.hdf5 import Group, loading, open_hdf5
from basisforge.transitions.data import Transitions, load_transitions

# A file with more steps than this is streamed, in chunks of about so many numbers.
LARGE, _CHUNK_NUMBERS, _SAMPLED_CHUNKS = 1_000_000, 400_000, 4


@dataclass(frozen=True)
class Chunks:
    """Ranges of a file's steps, read afresh on every pass."""

    path: Path
    ranges: tuple[tuple[int, int], ...]

    @property
    def steps(self) -> int:
        return sum(stop - start for start, stop in self.ranges)

    def __iter__(self) -> Iterator[Transitions]:
        with loading(self.path, "transitions", lazy=True) as tree:
            stored = Transitions.from_tree(tree)  # its arrays are still datasets on the disk
            for start, stop in self.ranges:
                yield stored.select(slice(start, stop))


def open_transitions(path: str | Path, large: int = LARGE) -> Transitions:
    """Return a whole file or, past `large` steps, an even sample of it whose `rest` is streamed."""
    with loading(path, "transitions", lazy=True) as tree:
        steps, seen = len(tree["state"]), tree["observations"]
        if steps <= large or isinstance(seen, Group):
            return load_transitions(path)
        size = max(1, min(_CHUNK_NUMBERS // (seen.shape[1] + 4), large // _SAMPLED_CHUNKS))
        cuts = sorted(
            {
                0,
                steps,
                *(_episode_start(tree["episode"], at, size) for at in range(size, steps, size)),
            }
        )
    ranges = list(itertools.pairwise(cuts))
    sampled = {ranges[i] for i in np.linspace(0, len(ranges) - 1, _SAMPLED_CHUNKS).astype(int)}
    sample, *others = Chunks(Path(path), tuple(sorted(sampled)))
    for other in others:
        sample = sample.joined(other)
    return replace(sample, rest=Chunks(Path(path), tuple(r for r in ranges if r not in sampled)))


def is_transition_file(path: str | Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with open_hdf5(path) as file:
        return "format_version" in file.attrs


def _episode_start(episode: h5py.Dataset, at: int, within: int) -> int:
    """Return the next step that starts an episode, or `at` itself if none is near."""
    numbers = episode[at - 1 : at + within // 2]
    return at + int(np.argmax(numbers[1:] != numbers[0])) if len(numbers) > 1 else at
