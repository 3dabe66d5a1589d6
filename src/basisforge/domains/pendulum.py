"""The inverted pendulum on a cart (Lagoudakis and Parr, 2003)."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np

from basisforge.domains.chance import uniform
from basisforge.domains.simulator import RUNNING, TERMINATED, Episodes, Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, inlined, kernel
from basisforge.foundation.settings import Count
from basisforge.transitions.schema import Column, Schema

GRAVITY, POLE_MASS, CART_MASS, LENGTH, DT = 9.8, 2.0, 8.0, 0.5, 0.1
FORCE, FORCE_NOISE, MAX_VELOCITY, START_RANGE = 50.0, 10.0, 2.0, 0.2


@inlined
def acceleration(angle: float, velocity: float, force: float) -> float:
    sin = math.sin(angle)
    cos = math.cos(angle)
    share = 1 / (POLE_MASS + CART_MASS)
    lever = share * POLE_MASS * LENGTH
    push = GRAVITY * sin - lever * velocity**2 * sin * cos - share * cos * force
    return push / (4 * LENGTH / 3 - lever * cos**2)


@inlined
def _runge_kutta(angle: float, v1: float, force: float) -> tuple[float, float]:
    a1 = acceleration(angle, v1, force)
    v2 = v1 + DT / 2 * a1
    a2 = acceleration(angle + DT / 2 * v1, v2, force)
    v3 = v1 + DT / 2 * a2
    a3 = acceleration(angle + DT / 2 * v2, v3, force)
    v4 = v1 + DT * a3
    a4 = acceleration(angle + DT * v3, v4, force)
    return angle + DT / 6 * (v1 + 2 * v2 + 2 * v3 + v4), v1 + DT / 6 * (a1 + 2 * a2 + 2 * a3 + a4)


@inlined
def _limited(velocity: float) -> float:
    return min(max(velocity, -MAX_VELOCITY), MAX_VELOCITY)


@compiled_methods
class PendulumDynamics(NamedTuple):
    upright_reward: float
    euler: bool  # semi-implicit Euler, under which two successive angles give the velocity

    @kernel
    def reset(self, state: Array, seed: int) -> None:
        state[0] = START_RANGE * (2 * uniform(seed, -1) - 1)
        state[1] = START_RANGE * (2 * uniform(seed, -2) - 1)

    @kernel
    def legal(self, state: Array, mask: Array) -> None:
        mask[0] = mask[1] = mask[2] = True

    @kernel
    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        force = FORCE * (action - 1) + FORCE_NOISE * (2 * chance - 1)
        if self.euler:
            velocity = _limited(state[1] + DT * acceleration(state[0], state[1], force))
            angle = state[0] + DT * velocity
        else:
            angle, velocity = _runge_kutta(state[0], state[1], force)
        state[0], state[1] = angle, _limited(velocity)
        if abs(angle) >= math.pi / 2:
            return -1.0, TERMINATED
        return self.upright_reward, RUNNING


class Pendulum(Simulator):
    """Keep the pole above the horizontal."""

    gamma: ClassVar[float] = 0.95
    samples: ClassVar[Mapping[str, Any]] = {"steps": [1000], "collector": "sarsa"}
    paper: ClassVar[Mapping[str, Mapping[str, Any]]] = {"mhpi": {"proposals": 500}}

    horizon: Count = 3000
    """An episode is cut off after this many steps."""

    def state_schema(self) -> Schema:
        # Twenty equal buckets and one for the top edge, rounded so that they print exactly.
        marks = np.arange(-9, 11)
        angle = Column("angle", cuts=tuple((marks * math.pi / 20).round(4).tolist()))
        velocity = Column("velocity", cuts=tuple((marks / 5).tolist()))
        return Schema((angle, velocity), (0, 1, 2), ("left", "none", "right"))

    def dynamics(self) -> PendulumDynamics:
        return PendulumDynamics(upright_reward=0.01, euler=False)

    def succeeded(self, episodes: Episodes) -> Array:
        return ~episodes.terminated

    def observation_space(self) -> gymnasium.Space[Any]:
        limit = np.array([math.pi, MAX_VELOCITY])
        return gymnasium.spaces.Box(-limit, limit, dtype=np.float64)
