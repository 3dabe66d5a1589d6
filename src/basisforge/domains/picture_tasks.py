"""Two Gymnasium environments that are seen as images. Importing this module registers them."""

from typing import Any

import gymnasium as gym
import numpy as np

from basisforge.domains.pendulum_pixels import HEIGHT, WIDTH
from basisforge.foundation.arrays import Array

_Step = tuple[Array, float, bool, bool, dict[str, Any]]


class Catch(gym.Env[Array, Any]):
    """A ball falls at a slant and bounces off the walls. A catch wins 1, and a miss loses 1."""

    def __init__(self, size: int = 9) -> None:
        self._size = size
        self.observation_space = gym.spaces.MultiBinary((size, size, 3))
        self.action_space = gym.spaces.Discrete(3)

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        start, self._slant = self.np_random.integers((0, -1), (self._size, 2))
        self._ball, self._paddle = [(0, start)] * 2, self._size // 2
        return self._screen(), {}

    def step(self, action: int) -> _Step:
        row, column = self._ball[-1]
        self._slant *= 1 if 0 <= column + self._slant < self._size else -1
        self._ball = [(row, column), (row + 1, column + self._slant)]
        self._paddle = int(np.clip(self._paddle + action - 1, 0, self._size - 1))
        landed = row + 2 == self._size
        reward = landed * (1.0 if self._ball[-1][1] == self._paddle else -1.0)
        return self._screen(), reward, landed, False, {}

    def _screen(self) -> Array:
        """The channels show where the ball was, where it is, and the paddle."""
        screen = np.zeros((self._size, self._size, 3), np.int8)
        for channel, place in enumerate([*self._ball, (-1, self._paddle)]):
            screen[(*place, channel)] = 1
        return screen


class ClutteredPendulum(gym.Env[Array, Any]):
    """The domain `pendulum-pixels` behind squares that circle by themselves, and noise."""

    def __init__(self, squares: int = 3, noise: float = 0.1) -> None:
        self._squares, self._noise = squares, noise
        self._pendulum = gym.make("basisforge/PendulumPixels-v0").unwrapped
        self.observation_space = gym.spaces.Box(0, 1, (2, HEIGHT, WIDTH), np.float32)
        self.action_space = self._pendulum.action_space

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._phases = self.np_random.uniform(0, 2 * np.pi, (self._squares, 2))
        self._speeds = self.np_random.normal(0, 0.08, (self._squares, 2))
        frames, _ = self._pendulum.reset(seed=int(self.np_random.integers(2**32)))
        self._frames = [self._cluttered(frame) for frame in frames]
        return np.stack(self._frames), {}

    def step(self, action: int) -> _Step:
        frames, reward, fallen, *_ = self._pendulum.step(action)
        self._frames = [self._frames[1], self._cluttered(frames[1])]
        return np.stack(self._frames), float(reward), fallen, False, {}

    def _cluttered(self, frame: Array) -> Array:
        self._phases += self._speeds
        picture = frame / np.float32(255)
        for top, left in ((1 + np.sin(self._phases)) / 2 * (HEIGHT - 8, WIDTH - 8)).astype(int):
            picture[top : top + 8, left : left + 8] += 0.8
        picture += self._noise * self.np_random.standard_normal(picture.shape, np.float32)
        return picture.clip(0, 1)


gym.register("basisforge/Catch-v0", f"{__name__}:Catch")
gym.register(
    "basisforge/ClutteredPendulum-v0", f"{__name__}:ClutteredPendulum", max_episode_steps=300
)
