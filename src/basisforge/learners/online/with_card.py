"""`auto` and `card` under a budget: collect for the teacher, and spend the rest on its card."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.meter import OutOfSteps
from basisforge.domains.simulator import Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, time_for
from basisforge.foundation.seeds import stream
from basisforge.foundation.selection import simplest
from basisforge.learners.cards.objective import MARGIN
from basisforge.learners.cards.search import CardScorer
from basisforge.learners.cards.trials import best_in_trials
from basisforge.learners.online.rounds import Improver
from basisforge.learners.scorers.card_rollouts import ByImitation, ByRollouts
from basisforge.learners.teachers.network import NetworkTeacher
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.matching import matched
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts
from basisforge.solvers.neural_fitted_q import GROWING, NeuralFittedQ
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

if TYPE_CHECKING:
    from basisforge.learners.auto import Auto

# The share of a budget that goes on collecting, by what is wanted of it.
_FOR_A_TEACHER = 0.85
_FOR_A_CARD = 0.35
_FOR_AN_EXPERT = 0.1
# Of the steps that are left: for choosing among a network's versions, and then for testing it.
_VERSIONS = {_FOR_A_TEACHER: 0.4, _FOR_A_CARD: 0.1}
_TESTS = {_FOR_A_TEACHER: 0.3, _FOR_A_CARD: 0.03, _FOR_AN_EXPERT: 0.03}
_SEARCHES = 2  # by imitation alone, each on the states of the last one's best card as well
_EFFORT = 4  # times the usual search in a model or a table, where only the card is wanted
_MOST_TESTS = 500  # episodes
_EARLY = 100  # episodes, from whose median return a teacher's gain is measured


class WithCard(Improver):
    """Collects with an expert, with a network as it improves, or else with the explorer."""

    def __init__(self, learner: "Auto", sample: Transitions, simulator: Simulator) -> None:
        self._learner, self._simulator = learner, simulator
        self._plan, self.needs_rewards = learner.plan(sample, simulator), learner.expert is None
        self._expert = None if self.needs_rewards else matched(learner.expert, sample.schema)
        self.collecting = _FOR_A_TEACHER if learner.may_return_teacher else _FOR_A_CARD
        self.collecting = self.collecting if self.needs_rewards else _FOR_AN_EXPERT
        self._steps = len(sample) + simulator.meter.left * self.collecting / _FOR_A_TEACHER
        self._network: NetworkTeacher | None = None

    def behaviour(self, sample: Transitions, done: float) -> Policy | None:
        if self._plan.teacher == "network":
            return self._trainer(sample).behaviour(sample, done)
        return self._expert

    def _trainer(self, sample: Transitions) -> NetworkTeacher:
        """It is made once the sample shows a reward, whose size sets its units."""
        if self._network is None:
            rng = stream(self._learner.seed, "teacher")
            network = NeuralFittedQ(sample, self._learner.discount, GROWING, rng)
            self._network = NetworkTeacher(network, sample, self._steps)
        return self._network

    def final(self, sample: Transitions) -> LearnedPolicy:
        learner, simulator = self._learner, self._simulator
        training, rng = Training(sample, learner.discount), stream(learner.seed, "trials")
        with time_for("teacher"):
            teacher = self._teacher(training)
        seeds, before = episode_seeds(rng, _MOST_TESTS), simulator.meter.spent
        theirs = self._returns(teacher, sample, seeds, self._part(_TESTS[self.collecting]))
        length = (simulator.meter.spent - before) / len(theirs) if len(theirs) else sample.longest
        kept = 1.2 * length * len(theirs) * learner.may_return_teacher
        search = partial(learner.search, self._scorer(teacher, training))
        searches = _SEARCHES if self._plan.scorer == "simulator" else 1
        with time_for("search"):
            trials = simulator.within(simulator.meter.left - kept)
            found = best_in_trials(search, searches, trials, length, rng)
        if kept and len(own := self._returns(found.card, sample, seeds[: len(theirs)], simulator)):
            # There are few episodes, so the card has to be about as good.
            margin = MARGIN * abs(theirs.mean() - np.median(sample.returns()[:_EARLY]))
            better = bool(simplest([own + margin, theirs[: len(own)]]))
            found = found._replace(teacher_is_better=better)
        return learner.chosen(teacher, found, theirs)

    def _part(self, share: float) -> Simulator:
        return self._simulator.within(share * self._simulator.meter.left)

    def _teacher(self, training: Training) -> Policy:
        learner, sample = self._learner, training.transitions
        if self._plan.teacher == "network":
            return self._trainer(sample).best(
                sample, self._part(_VERSIONS[self.collecting]), learner.seed
            )
        offline = learner.following(None) if self._plan.scorer == "simulator" else learner
        return learner.taught(training, None, lambda: offline.comparison(training, None))

    def _scorer(self, teacher: Policy, training: Training) -> CardScorer:
        rng = stream(self._learner.seed, "states")
        if self._plan.scorer == "simulator":
            return ByImitation(teacher, training, self._simulator, rng)
        if self._plan.scorer == "model":  # where an episode's whole return can be had
            training = Training(training.transitions, 1.0)
        comparison = self._learner.comparison(training, None)._replace(simulated=True)
        effort = 1 if self._learner.may_return_teacher else _EFFORT
        return ByRollouts(teacher, comparison, rng, self._learner.discount, effort)

    @staticmethod
    def _returns(policy: Policy, sample: Transitions, seeds: Array, simulator: Simulator) -> Array:
        """Return those of as many episodes as there are steps for."""
        rollouts, returns = Rollouts(simulator, sample.schema), []
        with suppress(OutOfSteps), time_for("warm start"):
            for seed in in_time(seeds[:, None]):
                returns.append(rollouts.run(policy, seed).returns[0])
        return np.array(returns)
