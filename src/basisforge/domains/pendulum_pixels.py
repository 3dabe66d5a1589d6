"""The pendulum, seen as two successive grey images."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np

from basisforge.domains.pendulum import DT, Pendulum, PendulumDynamics
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.frames import FrameStack
from basisforge.transitions.schema import Schema

HEIGHT, WIDTH, PIVOT_ROW, PIVOT_COLUMN, POLE, GLOW = 35, 52, 30.0, 25.5, 24.0, 6.0
PIXELS = HEIGHT * WIDTH

# A pixel at distance d from the pole has the shade exp(-d²/8), looked up by d² in fine steps.
_FINENESS = 64
_DARK = int(GLOW**2 * _FINENESS)
_SHADES = np.append(np.rint(255 * np.exp(-(np.arange(_DARK) + 0.5) / _FINENESS / 8)), 0).astype(
    np.uint8
)


@kernel
def draw_pole(angle: float, frame: Array) -> None:
    right, up = math.sin(angle), math.cos(angle)
    for pixel in range(PIXELS):
        frame[pixel] = 0
    top, bottom = PIVOT_ROW - max(POLE * up, 0) - GLOW, PIVOT_ROW - min(POLE * up, 0) + GLOW
    first, last = (
        PIVOT_COLUMN + min(POLE * right, 0) - GLOW,
        PIVOT_COLUMN + max(POLE * right, 0) + GLOW,
    )
    for row in range(max(int(top), 0), min(int(bottom) + 1, HEIGHT)):
        for column in range(max(int(first), 0), min(int(last) + 1, WIDTH)):
            x, y = column - PIVOT_COLUMN, PIVOT_ROW - row
            along = min(max(x * right + y * up, 0.0), POLE)
            squared = (x - along * right) ** 2 + (y - along * up) ** 2
            frame[np.uintp(row * WIDTH + column)] = _SHADES[
                np.uintp(min(int(squared * _FINENESS), _DARK))
            ]


@kernel
def _draw_poles(angles: Array, frames: Array) -> None:
    for i in range(len(angles)):
        draw_pole(np.float64(angles[i]), frames[i])


@compiled_methods
class PoleCamera(NamedTuple):
    """Angles are rounded to single precision, so that a step's two views of a frame are one."""

    shown: Array  # the angle in the later frame

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        before = np.float32(observation[0] - DT * observation[1])
        earlier, later = out[:PIXELS], out[PIXELS:]
        if before == self.shown[0]:
            for pixel in range(PIXELS):
                earlier[pixel] = later[pixel]
        else:
            draw_pole(np.float64(before), earlier)
        self.shown[0] = observation[0]
        draw_pole(np.float64(self.shown[0]), later)


class PendulumPixels(Pendulum):
    """Keep the pole above the horizontal, from two successive images of it."""

    samples: ClassVar[Mapping[str, Any]] = {"episodes": [100], "horizon": 100}
    paper: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "encoder": {"k": 50},
        "random-projection": {"k": 50},
        # The paper gives no ridge. With less, LSPI on its RBFs oscillates on large samples.
        "lspi": {
            "grid": [[-math.pi / 4, 0, math.pi / 4], [-1, 0, 1]],
            "iterations": 20,
            "ridge": 0.3,
        },
    }

    def dynamics(self) -> PendulumDynamics:
        return PendulumDynamics(upright_reward=0.0, euler=True)

    def observed_schema(self) -> Schema:
        return replace(self.state_schema(), columns=(), image=(2, HEIGHT, WIDTH))

    def observe(self, states: Array, rng: np.random.Generator) -> FrameStack:
        pairs = np.column_stack([states[:, 0] - DT * states[:, 1], states[:, 0]]).astype(np.float32)
        angles, index = np.unique(pairs, return_inverse=True)
        _draw_poles(angles, frames := np.empty((len(angles), PIXELS), np.uint8))
        return FrameStack.of(frames, index.reshape(pairs.shape))

    def camera(self, seed: int) -> PoleCamera:
        return PoleCamera(np.full(1, np.nan, np.float32))

    def observation_space(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.Box(0, 255, self.observed_schema().image, np.uint8)
