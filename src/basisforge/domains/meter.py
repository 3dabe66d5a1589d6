"""Counting a simulator's steps against a budget."""

import math
from dataclasses import dataclass


class OutOfSteps(Exception):
    """The budget ran out before the episodes that were asked for had ended."""


@dataclass
class Meter:
    limit: float = math.inf
    within: "Meter | None" = None  # the budget of which this one is a part
    spent: int = 0

    @property
    def left(self) -> float:
        return min(self.limit - self.spent, self.within.left if self.within else math.inf)

    @property
    def is_limited(self) -> bool:
        return self.left < math.inf

    def granted(self, wanted: int) -> int:
        """Return as many of the wanted steps as there is room for, and at least one."""
        if self.left < 1:
            raise OutOfSteps
        return int(min(wanted, self.left))

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.within:
            self.within.spend(steps)
