"""Any domain as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from basisforge.domains.catalogue import make_simulator
from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import TERMINATED
from basisforge.foundation.arrays import Array


class DomainEnv(gymnasium.Env[Array, Any]):
    """Legal actions are in `info["action_mask"]`. An illegal one wastes the step."""

    def __init__(self, domain: str, render_mode: None = None, **options: Any) -> None:
        self._simulator = make_simulator(domain, **options)
        self._dynamics = self._simulator.dynamics()
        self._state = self._simulator.new_state()
        self._actions = len(self._simulator.observed_schema().actions)
        self._steps = 0
        if image := self._simulator.observed_schema().image:
            self.observation_space = gymnasium.spaces.Box(0, 255, image, np.uint8)
        else:
            self.observation_space = self._simulator.observation_space()
        self.action_space = gymnasium.spaces.Discrete(self._actions)
        self.action_names = self._simulator.observed_schema().action_names

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._dynamics.reset(self._state, episode_seeds(self.np_random, 1)[0])
        self._steps = 0
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise ValueError(f"{action!r} is not in {self.action_space}")
        reward, ending = self._dynamics.step(self._state, int(action), self.np_random.random())
        self._steps += 1
        terminated = ending == TERMINATED
        truncated = not terminated and self._steps >= self._simulator.horizon
        return self._observation(), reward, terminated, truncated, self._info()

    def _observation(self) -> Array:
        seen = self._simulator.observe(self._state[None], self.np_random)[0]
        return seen.astype(self.observation_space.dtype).reshape(self.observation_space.shape)

    def _info(self) -> dict[str, Any]:
        self._dynamics.legal(self._state, mask := np.empty(self._actions, bool))
        return {"action_mask": mask.astype(np.int8)}
