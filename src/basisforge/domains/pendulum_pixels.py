"""The pendulum, seen as two successive grey images."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from basisforge.domains.pendulum import DT, Pendulum, PendulumDynamics
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, inlined, kernel, unsigned
from basisforge.transitions.schema import Schema

HEIGHT, WIDTH, PIVOT_ROW, PIVOT_COLUMN, POLE, GLOW = 35, 52, 30.0, 25.5, 24.0, 6.0

# A pixel at distance d from the pole has the shade exp(-d²/8), looked up by d² in fine steps.
_FINENESS = 64
_DARK = int(GLOW**2 * _FINENESS)
_GLOW = np.rint(255 * np.exp(-(np.arange(_DARK) + 0.5) / _FINENESS / 8))
_SHADES = np.append(_GLOW, 0).astype(np.uint8)
# Angles are drawn in steps so fine that rounding one moves no pixel by a quarter of a grey level.
_ANGLE_STEP, _UPRIGHT = 2.0**-12, 2**13


@compiled_methods
class PoleCamera(NamedTuple):
    frames: int = 2 * _UPRIGHT + 1

    @kernel
    def frame_number(self, state: Array, part: int) -> int:
        angle = state[0] - DT * state[1] * (1 - part)
        return min(max(int(angle / _ANGLE_STEP + _UPRIGHT + 0.5), 0), self.frames - 1)

    @kernel
    def paint(self, number: int, pixels: Array) -> None:
        angle = (number - _UPRIGHT) * _ANGLE_STEP
        right, up = math.sin(angle), math.cos(angle)
        for pixel in range(len(pixels)):
            pixels[pixel] = 0
        for row in _reach(PIVOT_ROW, -POLE * up, HEIGHT):
            for column in _reach(PIVOT_COLUMN, POLE * right, WIDTH):
                x, y = column - PIVOT_COLUMN, PIVOT_ROW - row
                along = min(max(x * right + y * up, 0.0), POLE)
                squared = (x - along * right) ** 2 + (y - along * up) ** 2
                shade = _SHADES[unsigned(min(int(squared * _FINENESS), _DARK))]
                pixels[unsigned(row * WIDTH + column)] = shade


@inlined
def _reach(pivot: float, offset: float, size: int) -> range:
    """Return the rows, or the columns, that the pole's glow can light."""
    low = pivot + min(offset, 0) - GLOW
    high = pivot + max(offset, 0) + GLOW
    return range(max(int(low), 0), min(int(high) + 1, size))


class PendulumPixels(Pendulum):
    """Keep the pole above the horizontal, from two successive images of it."""

    samples: ClassVar[Mapping[str, Any]] = {"episodes": [100], "horizon": 100}
    paper: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "encoder": {"k": 50},
        "random-projection": {"k": 50},
        # The paper gives no ridge. With a fixed one, LSPI oscillates once the sample is large.
        "lspi": {
            "grid": [[-math.pi / 4, 0, math.pi / 4], [-1, 0, 1]],
            "iterations": 20,
            "ridge_per_step": 5e-5,
        },
    }

    def dynamics(self) -> PendulumDynamics:
        return PendulumDynamics(upright_reward=0.0, euler=True)

    def observed_schema(self) -> Schema:
        return replace(self.state_schema(), columns=(), image=(2, HEIGHT, WIDTH))

    def camera(self, seed: int) -> PoleCamera:
        return PoleCamera()
