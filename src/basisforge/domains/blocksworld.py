"""BlocksWorld: stack blocks in order, with a hand that sometimes drops them."""

import string
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
from pydantic import Field

from basisforge.domains.maze import GOAL_REWARD, STEP_REWARD
from basisforge.domains.simulator import RUNNING, TERMINATED, Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, inlined, kernel
from basisforge.foundation.settings import Probability
from basisforge.transitions.schema import Column, Schema


@inlined
def _covered(state: Array) -> int:
    """Return a bit for each block that has another on it."""
    bits = 0
    for block in range(len(state)):
        if state[block] != block:
            bits |= 1 << int(state[block])
    return bits


@inlined
def _can_move(state: Array, covered: int, block: int, target: int) -> bool:
    return covered & (1 << block | 1 << target) == 0 and state[block] != target


@compiled_methods
class BlocksDynamics(NamedTuple):
    """`state[i] = j` puts block i on block j, or on the table if j is i. So does action i*n + j."""

    noise: float

    @kernel
    def reset(self, state: Array, seed: int) -> None:
        for block in range(len(state)):
            state[block] = block

    @kernel
    def legal(self, state: Array, mask: Array) -> None:
        covered = _covered(state)
        for block in range(len(state)):
            for target in range(len(state)):
                mask[block * len(state) + target] = _can_move(state, covered, block, target)

    @kernel
    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        block, target = divmod(action, len(state))
        if _can_move(state, _covered(state), block, target):
            state[block] = block if chance < self.noise else target
        for block in range(len(state)):
            if state[block] != max(block - 1, 0):
                return STEP_REWARD, RUNNING
        return GOAL_REWARD, TERMINATED


class BlocksWorld(Simulator):
    """From all blocks on the table, build the tower with A at the bottom, then B, and so on."""

    gamma: ClassVar[float] = 1.0
    samples: ClassVar[Mapping[str, Any]] = {
        "steps": [1000],
        "collector": "sarsa",
        "until_goal": True,
    }

    blocks: Annotated[int, Field(ge=2, le=26, strict=True)] = 4
    """How many blocks there are."""
    noise: Probability = 0.2
    """The chance that a block drops to the table."""

    def state_schema(self) -> Schema:
        names = string.ascii_uppercase[: self.blocks]
        places = {block: ["table" if on == block else on for on in names] for block in names}
        columns = tuple(Column(f"{b}_on", "category", tuple(on)) for b, on in places.items())
        moves = tuple(f"{block} to {target}" for block in names for target in places[block])
        return Schema(columns, tuple(range(len(moves))), moves)

    def dynamics(self) -> BlocksDynamics:
        return BlocksDynamics(self.noise)

    def chance_edges(self) -> Array:
        return np.array([0, self.noise, 1])

    def observation_space(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.MultiDiscrete([self.blocks] * self.blocks)
