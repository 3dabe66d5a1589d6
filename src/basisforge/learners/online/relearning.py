"""Rounds for a learner that keeps nothing from one to the next."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from basisforge.domains.simulator import Simulator
from basisforge.foundation.clock import time_for
from basisforge.learners.online.rounds import Improver
from basisforge.policy.learned import LearnedPolicy
from basisforge.transitions.data import Transitions

if TYPE_CHECKING:
    from basisforge.learners.base import Learner


@dataclass
class Relearning(Improver):
    """Runs a learner anew for each round, with an equal part of half of the budget."""

    learner: "Learner"
    simulator: Simulator
    rounds: int
    collecting = 0.5  # since it compares candidates in every round

    def __post_init__(self) -> None:
        self._each = self.simulator.meter.left * (1 - self.collecting) / (self.rounds + 1)

    def behaviour(self, sample: Transitions, done: float) -> LearnedPolicy:
        learner = self.learner.for_round(len(sample))
        with time_for("turn", max(self.rounds * (1 - done), 1)):
            return learner.learn(sample, self.simulator.within(self._each))

    def final(self, sample: Transitions) -> LearnedPolicy:
        return self.learner.learn(sample, self.simulator)
