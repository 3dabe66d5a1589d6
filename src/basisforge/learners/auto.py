"""`auto` and `card`: a teacher, a card that is learned from it, and the choice between them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Literal, Self

from pydantic import PrivateAttr, field_validator

from basisforge.domains.simulator import Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import time_for
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.seeds import derive_seed, stream
from basisforge.foundation.settings import AnyPolicy, Whole
from basisforge.learners.base import Learner
from basisforge.learners.cards.objective import Rules
from basisforge.learners.cards.search import CardScorer, SearchResult, search_card
from basisforge.learners.encoder.bellman import CODES
from basisforge.learners.encoder.learner import LinearEncoder
from basisforge.learners.online.rounds import Improver
from basisforge.learners.online.with_card import WithCard
from basisforge.learners.plan import Plan, make_plan
from basisforge.learners.scorers.card_advantages import ByAdvantages
from basisforge.learners.scorers.card_rollouts import ByRollouts
from basisforge.learners.scorers.comparison import Comparison
from basisforge.learners.teachers.advantages import improve
from basisforge.learners.teachers.bases import best_basis
from basisforge.learners.teachers.network import NetworkTeacher
from basisforge.learners.teachers.table import Table
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.matching import matched, opened
from basisforge.policy.protocol import Policy
from basisforge.solvers.neural_fitted_q import NeuralFittedQ, Targets
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_CARD_SIZE = 8  # numbers, about as many as a person can keep in mind
_ROUNDS = 200
_TEACHERS = ("auto", "advantages", "bases", "table", "network", "encoder")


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
    teacher: AnyPolicy = "auto"
    """What the card is learned from: `advantages`, `bases`, `table`, `network` or `encoder`. Or
    your own expert: a policy, its file, a card or a function. By default the plan chooses."""

    _returns: Literal["either", "card", "teacher"] = PrivateAttr("either")

    @field_validator("teacher")
    @classmethod
    def _known_teacher(cls, given: Any) -> Any:
        if not (isinstance(given, str) and given.isidentifier()) or Path(given).is_file():
            return "auto" if given is None else given
        if given.lower() not in _TEACHERS:
            raise InputError(f"unknown teacher {given!r}. {choices(given, _TEACHERS)}")
        return given.lower()

    @property
    def expert(self) -> Any:
        return None if isinstance(self.teacher, str) and self.teacher in _TEACHERS else self.teacher

    def make_plan(self, data: Transitions, simulator: Simulator | None) -> Plan:
        collects = simulator is not None and self.budget_for(data, simulator) < math.inf
        parts = self.teacher if self.expert is None else "expert", self.scorer, self.estimator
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
            return self.chosen(teaching.policy, self.search(ByAdvantages(teaching)))
        comparison = self.comparison(training, simulator)
        with time_for("teacher"):
            teacher = self.taught(training, simulator, lambda: comparison)
        found = self.search(
            ByRollouts(teacher, comparison, stream(self.seed, "states"), self.discount)
        )
        returns = comparison.scorers.validation(teacher) if comparison.simulated else None
        return self.chosen(teacher, found, returns)

    def taught(
        self, training: Training, simulator: Simulator | None, comparison: Callable[[], Comparison]
    ) -> Policy:
        """Return the plan's teacher, from these steps alone."""
        data, rng = training.transitions, stream(self.seed, "teacher")
        if (name := self.plan(data, simulator).teacher) == "expert":
            return matched(self.expert, data.schema)
        if name == "advantages":
            return improve(training, rng).policy
        if name == "table":
            return Table(training).optimum
        if name == "network":
            network = NeuralFittedQ(data, self.discount, Targets(), rng)
            teacher = NetworkTeacher(network, data, len(data)).best(data, None, self.seed)
            return replace(teacher, support=training.support)
        if name == "encoder":
            return self._encoder(data).learn(data, simulator).with_record(method="encoder")
        return best_basis(comparison(), rng)

    def _encoder(self, data: Transitions, **options: object) -> LinearEncoder:
        if data.schema.image and not self.may_return_teacher:
            raise InputError("a card needs columns, not images: set `observe: state`")
        shared = self.model_dump(include={"gamma", "seed", "support", "rounds", "round_episodes"})
        return LinearEncoder(**shared | options).following(self._plan)

    def search(self, scorer: CardScorer, given: Sequence[Rules] = ()) -> SearchResult:
        size = _CARD_SIZE if self.max_features is None else self.max_features
        if self.expert is not None and isinstance(expert := opened(self.expert), Card):
            given = [*given, expert.rebound(scorer.card(()).schema).lines]
        return search_card(scorer, size, Random(derive_seed(self.seed, "card")), given)

    @property
    def may_return_teacher(self) -> bool:
        return self._returns != "card" and self.expert is None

    def chosen(
        self, teacher: Policy, found: SearchResult, returns: Array | None = None
    ) -> LearnedPolicy:
        """Return the card or the teacher, whose `returns` in a simulator go on the record."""
        own = teacher if isinstance(teacher, LinearPolicy) and self.expert is None else None
        fits = own and (self.max_features is None or own.size <= self.max_features)
        wanted = self._returns == "teacher" or (fits and found.teacher_is_better)
        larger = own if self.may_return_teacher and wanted else None
        tried = [
            {
                "method": "card",
                "features": card.size,
                "size": card.size,
                "score": float(score),
                "chosen": not larger and card.size == found.card.size,
            }
            for card, score in found.tried.items()
        ]
        others = own.diagnostics.get("tried", ()) if own else ()
        tried += [each | {"chosen": each["chosen"] and bool(larger)} for each in others]
        report = Group(tried=tried)
        if returns is not None:
            cards = {card.size: card.to_json() for card in (*found.tried, found.card)}
            report["cards"] = [lines for _, lines in sorted(cards.items())]
            size = teacher.size if isinstance(teacher, LearnedPolicy) else None
            mean = float(returns.mean()) if len(returns) else None
            report["teacher"] = {"size": size, "return": mean}
        if larger is None:
            return found.card.with_record(diagnostics=report)
        return larger.with_record(
            readable=found.card, diagnostics=Group(larger.diagnostics | report)
        )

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
            return WithCard(
                self, sample, simulator
            ), _ROUNDS if self.rounds is None else self.rounds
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
