"""Domains that are seen as images: what draws a state, and a policy that looks at the drawing."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from basisforge.features.layers import Linear, chained
from basisforge.features.maps import Actor
from basisforge.features.rows import add_scaled, dot
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel, kernel_for
from basisforge.transitions.frames import FrameStack


class Camera(Protocol):
    """A compiled NamedTuple. Each part of an observation is one of a finite set of frames."""

    @property
    def frames(self) -> int:
        """How many there are."""

    def frame_number(self, state: Array, part: int) -> int: ...

    def paint(self, number: int, pixels: Array) -> None: ...


def photograph(camera: Camera, states: Array, shape: tuple[int, ...]) -> FrameStack:
    """Return each state's observation, of the shape (parts, height, width)."""
    numbers = np.empty((len(states), shape[0]), np.int64)
    kernel_for(_number_frames, camera)(camera, states, numbers)
    used, index = np.unique(numbers, return_inverse=True)
    frames = np.empty((len(used), shape[1] * shape[2]), np.uint8)
    kernel_for(_paint_frames, camera)(camera, used, frames)
    return FrameStack.of(frames, index.reshape(numbers.shape))


def watching(camera: Camera, parts: int, first: Linear, *rest: Any) -> Actor:
    """Return the actor for states of a policy whose layers start from the pixels."""
    matrix = first.matrix.reshape(first.width, parts, -1)
    codes = np.empty((camera.frames, parts, first.width))
    known = np.zeros(camera.frames, bool)
    return chained(
        _Watching(camera, matrix, codes, known, np.empty(matrix.shape[2], np.uint8)), *rest
    )


@compiled_methods
class _Watching(NamedTuple):
    """A linear layer on a state's frames. It paints and multiplies each frame only once."""

    camera: Any
    matrix: Array  # (out, parts, pixels)
    codes: Array  # (frames, parts, out)
    known: Array  # (frames,)
    pixels: Array

    @property
    def width(self) -> int:
        return len(self.matrix)

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        for i in range(len(out)):
            out[i] = 0
        for part in range(self.codes.shape[1]):
            number = self.camera.frame_number(observation, part)
            if not self.known[number]:
                self.camera.paint(number, self.pixels)
                for place, i in np.ndindex(self.codes.shape[1:]):
                    self.codes[number, place, i] = dot(self.matrix[i, place], self.pixels)
                self.known[number] = True
            add_scaled(1.0, self.codes[number, part], out)


@kernel
def _number_frames(camera: Camera, states: Array, numbers: Array) -> None:
    for row, part in np.ndindex(numbers.shape):
        numbers[row, part] = camera.frame_number(states[row], part)


@kernel
def _paint_frames(camera: Camera, numbers: Array, frames: Array) -> None:
    for i in range(len(numbers)):
        camera.paint(numbers[i], frames[i])
