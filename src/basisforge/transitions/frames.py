"""Observations made of images, with each distinct image held once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array


@dataclass(frozen=True)
class FrameStack:
    """Reads like an array with a row of pixels for each observation."""

    frames: Array  # (distinct frames, pixels)
    index: Array  # (observations, frames in each)

    @classmethod
    def of(cls, frames: Array, index: Array) -> "FrameStack":
        """Return the stack with repeated frames merged."""
        from basisforge.foundation.grouping import distinct_rows  # tables never load Numba

        first, group = distinct_rows(frames)
        return cls(frames[first], group[index])

    def in_use(self) -> tuple[Array, Array]:
        """Return the numbers of the frames that occur, and the index in terms of those alone."""
        occurs = np.zeros(len(self.frames), bool)
        occurs[self.index] = True
        return np.flatnonzero(occurs), (occurs.cumsum() - 1)[self.index]

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> Array:
        pixels = self.frames[self.index[rows]]
        return pixels.reshape(*pixels.shape[:-2], pixels.shape[-2] * pixels.shape[-1])


Observations = Array | FrameStack


def take(observations: Observations, rows: Any) -> Observations:
    """Return some of the observations, without unpacking their frames."""
    if isinstance(observations, FrameStack):
        return FrameStack(observations.frames, observations.index[rows])
    return observations[rows]


def stacked(one: Observations, other: Observations) -> Observations:
    if isinstance(one, FrameStack) and isinstance(other, FrameStack):
        index = np.vstack([one.index, other.index + len(one.frames)])
        return FrameStack(np.vstack([one.frames, other.frames]), index)
    return np.vstack([one[:], other[:]])
