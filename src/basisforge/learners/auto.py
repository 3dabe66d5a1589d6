"""`auto` and `card`: a teacher, a card that is learned from it, and the choice between them."""

import math
from dataclasses import replace
from random import Random
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import PrivateAttr

from basisforge.domains.simulator import Simulator
from basisforge.foundation.clock import time_for
from basisforge.foundation.errors import InputError
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.seeds import derive_seed, stream
from basisforge.foundation.selection import simplest
from basisforge.foundation.settings import Whole
from basisforge.learners.base import Learner
from basisforge.learners.cards.objective import MARGIN
from basisforge.learners.cards.search import CardScorer, SearchResult, search_card
from basisforge.learners.encoder.bellman import CODES
from basisforge.learners.encoder.learner import LinearEncoder
from basisforge.learners.online.rounds import Improver
from basisforge.learners.plan import Plan, make_plan
from basisforge.learners.scorers.card_advantages import ByAdvantages
from basisforge.learners.scorers.card_rollouts import ByRollouts, by_regret
from basisforge.learners.scorers.choice import race
from basisforge.learners.scorers.comparison import Comparison
from basisforge.learners.scorers.scorers import Scorers
from basisforge.learners.teachers.advantages import improve
from basisforge.learners.teachers.bases import best_basis
from basisforge.learners.teachers.network import NetworkTeacher
from basisforge.learners.teachers.table import Table
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.neural_fitted_q import GROWING, NeuralFittedQ, Targets
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_CARD_SIZE = 8  # numbers, about as many as a person can keep in mind
_ROUNDS = 200
_EARLY = 100  # episodes, from whose median return a teacher's gain is measured


class Auto(Learner):
    """Learns a dense policy and a card, and returns the card unless the other is clearly better.

    The card is then the policy's `readable`. Images have no card, and go to the encoder.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> policy = basisforge.Auto(gamma=0.95).fit(log)
        >>> policy.act({"ward": "icu", "fever": 39.4, "creatinine": 0.9})
        'high'
    """

    name: ClassVar[str] = "auto"
    unused: ClassVar[tuple[str, ...]] = ("preset", "solver", "iterations", "ridge")
    adjusts: ClassVar[bool] = True
    python_budget: ClassVar[int] = 100_000

    max_features: Whole | None = None
    """The most numbers that the policy may have. By default a card has at most 8, and a larger
    policy any number. For images, it caps the encoder's features."""
    teacher: Literal["auto", "advantages", "bases", "table", "network", "encoder"] = "auto"
    """The dense policy that the card is learned from. By default the plan chooses."""

    _returns: Literal["either", "card", "teacher"] = PrivateAttr("either")

    def make_plan(self, data: Transitions, simulator: Simulator | None) -> Plan:
        collects = simulator is not None and self.budget_for(data, simulator) < math.inf
        parts = self.teacher, self.scorer, self.estimator
        return make_plan(data, simulator is not None, collects, *parts)

    def default_budget(self, sample: Transitions, simulator: Simulator) -> float:
        """A user's log is what is learned from, and its simulator only compares."""
        return super().default_budget(sample, simulator) if sample.is_simulated else math.inf

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LearnedPolicy:
        if transitions.schema.image:
            sizes = {"k": max(1, self.max_features or 1), "products": False}
            encoder = self._encoder(transitions, **({} if self.max_features is None else sizes))
            return encoder.learn(transitions, simulator).with_record(method="encoder")
        plan, training = self.plan(transitions, simulator), self.training(transitions, simulator)
        if plan.teacher == plan.scorer == "advantages":
            with time_for("teacher"):
                teaching = improve(training, stream(self.seed, "comparison"))
            return self._chosen(teaching.policy, self._search(ByAdvantages(teaching)))
        comparison = self.comparison(training, simulator)
        with time_for("teacher"):
            teacher = self._teacher(training, simulator, comparison)
        scorer = ByRollouts(teacher, comparison, stream(self.seed, "states"))
        return self._chosen(teacher, self._search(scorer))

    def _teacher(
        self, training: Training, simulator: Simulator | None, comparison: Comparison
    ) -> LinearPolicy:
        data, rng = training.transitions, stream(self.seed, "teacher")
        if (name := self.plan(data, simulator).teacher) == "advantages":
            return improve(training, rng).policy
        if name == "table":
            return Table(training).optimum
        if name == "network":
            network = NeuralFittedQ(data, self.discount, Targets(), rng)
            teacher = NetworkTeacher(network, data, len(data)).best(data, None, self.seed)
            return replace(teacher, support=training.support)
        if name == "encoder":
            return self._encoder(data).learn(data, simulator).with_record(method="encoder")
        return best_basis(comparison, rng)

    def _encoder(self, data: Transitions, **options: object) -> LinearEncoder:
        if data.schema.image and self._returns == "card":
            raise InputError("a card needs columns, not images: set `observe: state`")
        shared = self.model_dump(include={"gamma", "seed", "support", "rounds", "round_episodes"})
        return LinearEncoder(**shared | options).following(self._plan)

    def _search(self, scorer: CardScorer) -> SearchResult:
        size = _CARD_SIZE if self.max_features is None else self.max_features
        return search_card(scorer, size, Random(derive_seed(self.seed, "card")))

    def _chosen(self, teacher: LinearPolicy, found: SearchResult) -> LearnedPolicy:
        fits = self.max_features is None or teacher.size <= self.max_features
        larger = self._returns == "teacher" or (
            self._returns == "either" and fits and found.teacher_is_better
        )
        tried = [
            {
                "method": "card",
                "features": size,
                "size": size,
                "score": float(score),
                "chosen": not larger and size == found.card.size,
            }
            for size, score in found.tried.items()
        ]
        tried += [
            each | {"chosen": each["chosen"] and larger}
            for each in teacher.diagnostics.get("tried", ())
        ]
        if larger:
            diagnostics = Group(teacher.diagnostics, tried=tried)
            return teacher.with_record(readable=found.card, diagnostics=diagnostics)
        return found.card.with_record(diagnostics=Group(tried=tried))

    def for_less_data(self, policy: LearnedPolicy) -> Self:
        """A card is judged by earlier cards, and a dense policy by dense ones."""
        learner = self.model_copy()
        learner._returns = "card" if isinstance(policy, Card) else "teacher"
        return learner

    def improver(self, sample: Transitions, simulator: Simulator) -> tuple[Improver, int]:
        if simulator.meter.is_limited and sample.schema.image:
            encoder = self._encoder(sample, k=max(1, self.max_features or CODES))
            return encoder.improver(sample, simulator)
        if simulator.meter.is_limited:
            return _Online(self, sample, simulator), _ROUNDS if self.rounds is None else self.rounds
        return super().improver(sample, simulator)


class DecisionList(Auto):
    """The learner `card`: a short ordered list of rules that is the whole policy.

    Simulated annealing searches among cards, with a dense policy as their teacher.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> card = basisforge.DecisionList(gamma=0.95, max_features=1).fit(log)
        >>> card.size, card.act({"creatinine": 0.9}), card.act({"creatinine": 2.1})
        (1, 'high', 'low')
    """

    name: ClassVar[str] = "card"

    _returns: Literal["either", "card", "teacher"] = PrivateAttr("card")


class _Online(Improver):
    """Collects with a network as it improves, or for any other teacher with the explorer."""

    def __init__(self, learner: Auto, sample: Transitions, simulator: Simulator) -> None:
        self._learner, self._simulator = learner, simulator
        self._plan = learner.plan(sample, simulator)
        self._steps = len(sample) + simulator.meter.left
        self._network: NetworkTeacher | None = None

    def behaviour(self, sample: Transitions, done: float) -> LinearPolicy | None:
        return (
            self._trainer(sample).behaviour(sample, done)
            if self._plan.teacher == "network"
            else None
        )

    def _trainer(self, sample: Transitions) -> NetworkTeacher:
        """It is made once the sample shows a reward, whose size sets its units."""
        if self._network is None:
            rng = stream(self._learner.seed, "teacher")
            network = NeuralFittedQ(sample, self._learner.discount, GROWING, rng)
            self._network = NetworkTeacher(network, sample, self._steps)
        return self._network

    def final(self, sample: Transitions) -> LearnedPolicy:
        learner, simulator = self._learner, self._simulator
        training = Training(sample, learner.discount)
        offline = learner.following(None) if self._plan.scorer == "simulator" else learner
        with time_for("teacher"):
            if self._plan.teacher == "network":
                half = simulator.within(simulator.meter.left / 2)
                teacher = self._trainer(sample).best(sample, half, learner.seed)
            else:
                teacher = learner._teacher(training, None, offline.comparison(training, None))
        if self._plan.scorer == "simulator":
            comparison = by_regret(teacher, training)
        else:
            whole = training if self._plan.scorer == "table" else Training(sample, 1.0)
            comparison = learner.comparison(whole, None)._replace(simulated=True)
        with time_for("search"):
            found = learner._search(ByRollouts(teacher, comparison, stream(learner.seed, "states")))
        episodes = Scorers.racing(simulator, sample, learner.seed + 1).raced
        if episodes and len(last := race([found.card, teacher], episodes)) == 2:
            gain = abs(last[1].mean() - np.median(sample.returns()[:_EARLY]))
            better = bool(simplest([last[0] + MARGIN * gain, last[1]]))
            found = found._replace(teacher_is_better=better)
        return learner._chosen(teacher, found)
