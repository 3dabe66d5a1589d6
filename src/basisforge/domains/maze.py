"""The MHPI paper's grid maze."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
from pydantic import field_validator

from basisforge.domains.chance import pick
from basisforge.domains.simulator import RUNNING, TERMINATED, Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.foundation.settings import Probability
from basisforge.transitions.schema import Column, Schema

STEP_REWARD, GOAL_REWARD = -0.001, 1.0
DIRECTIONS = ("up", "down", "left", "right")
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
LAYOUT = (
    "S..........",
    "...........",
    "...........",
    "...###.....",
    "...###...##",
    "...###...##",
    "...........",
    "...........",
    "....###....",
    "....###....",
    "....###...G",
)


@compiled_methods
class MazeDynamics(NamedTuple):
    exits: Array  # (rows, columns, 4): whether each move is open
    start: tuple[int, int]
    goal: tuple[int, int]
    noise: float

    @kernel
    def reset(self, state: Array, seed: int) -> None:
        state[0], state[1] = self.start

    @kernel
    def legal(self, state: Array, mask: Array) -> None:
        for action in range(4):
            mask[action] = self.exits[int(state[0]), int(state[1]), action]

    @kernel
    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        exits = self.exits[int(state[0]), int(state[1])]
        if chance < self.noise:
            action = pick(exits, chance / self.noise)
        if exits[action]:
            state[0] += MOVES[action][0]
            state[1] += MOVES[action][1]
        if state[0] == self.goal[0] and state[1] == self.goal[1]:
            return GOAL_REWARD, TERMINATED
        return STEP_REWARD, RUNNING


class Maze(Simulator):
    """Reach G from S. Moves into a wall are illegal."""

    gamma: ClassVar[float] = 1.0
    samples: ClassVar[Mapping[str, Any]] = {
        "steps": [200],
        "collector": "sarsa",
        "until_goal": True,
    }

    noise: Probability = 0.0
    """The chance that a random legal move replaces the chosen one."""
    layout: tuple[str, ...] = LAYOUT
    """Rows of `.` (free) and `#` (wall), with one `S` (start) and one `G` (goal)."""

    @field_validator("layout")
    @classmethod
    def _check_layout(cls, rows: tuple[str, ...]) -> tuple[str, ...]:
        cells = "".join(rows)
        if len(set(map(len, rows))) != 1 or set(cells) - set(".#SG"):
            raise ValueError("rows must have equal length, and hold only `.`, `#`, `S` and `G`")
        if cells.count("S") != 1 or cells.count("G") != 1:
            raise ValueError("a layout has exactly one `S` and one `G`")
        return rows

    def grid(self) -> Array:
        return np.array([list(row) for row in self.layout])

    def state_schema(self) -> Schema:
        columns = (
            Column(name, cuts=tuple(range(1, size)), whole=True)
            for name, size in zip(("row", "column"), self.grid().shape, strict=True)
        )
        return Schema(tuple(columns), (0, 1, 2, 3), DIRECTIONS)

    def dynamics(self) -> MazeDynamics:
        grid = self.grid()
        free = np.pad(grid != "#", 1)
        exits = [np.roll(free, (-down, -right), (0, 1))[1:-1, 1:-1] for down, right in MOVES]
        start, goal = (tuple(np.argwhere(grid == mark)[0].tolist()) for mark in "SG")
        return MazeDynamics(np.stack(exits, axis=2), start, goal, self.noise)

    def chance_edges(self) -> Array:
        # Twelfths split evenly among one, two, three or four exits.
        return np.append(np.linspace(0, self.noise, 13), 1)

    def observation_space(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.MultiDiscrete(np.array(self.grid().shape))
