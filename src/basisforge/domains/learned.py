"""A stand-in simulator, fitted to a log whose observations move smoothly."""

import math
from typing import Any, NamedTuple

from basisforge.domains.chance import uniform
from basisforge.domains.simulator import RUNNING, TERMINATED, Simulator
from basisforge.features.rows import dot
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.schema import Schema


@compiled_methods
class LearnedDynamics(NamedTuple):
    terms: Any  # the layer from an observation to its polynomial terms
    end_terms: Any  # the layer from the predicted next observation to the terms of ending
    moving: Array  # the columns that change
    motion: Array  # (actions, moving + 2, terms): each change, the reward, and the reward at an end
    ending: Array  # (actions, end terms): the log odds of ending
    residuals: Array  # (steps, moving), drawn from as noise
    box: Array  # (2, moving) the range that the log covers, with a margin
    rewards: Array  # (2, 2) the range of rewards along an episode, and at its end
    starts: Array
    outside: float  # the value of leaving the box; NaN to be held at its edge and go on
    held: Array
    end_held: Array

    @kernel
    def reset(self, state: Array, seed: int) -> None:
        start = self.starts[int(uniform(seed, -1) * len(self.starts))]
        for column in range(len(state)):
            state[column] = start[column]

    @kernel
    def legal(self, state: Array, mask: Array) -> None:
        for action in range(len(mask)):
            mask[action] = True

    @kernel
    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        motion, count = self.motion[action], len(self.moving)
        self.terms.values(state, self.held)
        for i in range(count):
            state[self.moving[i]] += dot(motion[i], self.held)
        self.end_terms.values(state, self.end_held)
        ends = int(chance * (1 + math.exp(-dot(self.ending[action], self.end_held))) < 1)
        reward = dot(motion[count + ends], self.held)
        reward = min(max(reward, self.rewards[ends, 0]), self.rewards[ends, 1])
        if ends:
            return reward, TERMINATED
        noise = self.residuals[int(uniform(int(chance * 2**53), 0) * len(self.residuals))]
        for i in range(count):
            value = state[self.moving[i]] + noise[i]
            state[self.moving[i]] = min(max(value, self.box[0, i]), self.box[1, i])
            if state[self.moving[i]] != value and not math.isnan(self.outside):
                return self.outside, TERMINATED
        return reward, RUNNING


class LearnedSimulator(Simulator):
    columns: Any
    fitted: Any

    def state_schema(self) -> Schema:
        return self.columns

    def dynamics(self) -> LearnedDynamics:
        return self.fitted
