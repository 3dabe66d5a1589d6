"""A card, unless a larger policy is clearly better."""

import math
from random import Random
from typing import Any, ClassVar, Literal

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.simulator import Simulator
from basisforge.features.primitives import is_wide
from basisforge.foundation.clock import share_of_time
from basisforge.foundation.errors import InputError
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.seeds import derive_seed, stream
from basisforge.foundation.settings import Whole
from basisforge.learners.advantages import improve
from basisforge.learners.base import Learner
from basisforge.learners.card.from_advantages import card_from_advantages
from basisforge.learners.card.from_rollouts import card_from_rollouts
from basisforge.learners.card.teaching import CLEARLY, Found
from basisforge.learners.choice.comparison import by_model
from basisforge.learners.choice.race import race
from basisforge.learners.dense import best_dense, shared_options
from basisforge.learners.encoder.bellman import CODES
from basisforge.learners.encoder.learner import LinearEncoder
from basisforge.learners.practice.rounds import Improver
from basisforge.learners.practice.screened_card import screened_card
from basisforge.learners.practice.teacher import RACED, Teacher
from basisforge.learners.stacking import with_networks
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.simulation.rollouts import Rollouts
from basisforge.transitions.data import Transitions

_CARD_SIZE = 8
_TEACHING = 0.5  # of the time that is left
_ROUNDS, _EARLY = 200, 100  # the latter are the episodes that a gain is measured from
_FULL_EFFORT = 10_000  # steps of a log, below which its model is worth less of a search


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
    returns: ClassVar[Literal["either", "card", "dense"]] = "either"
    takes_censored: ClassVar[bool] = True
    python_budget: ClassVar[int] = 100_000

    max_features: Whole | None = None
    """The most numbers that the policy may have. By default a card has at most 8, and a larger
    policy any number. For images, it caps the encoder's features."""

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LearnedPolicy:
        if transitions.schema.image:
            self._check_is_no_card()
            sizes = {"k": max(1, self.max_features or 1), "products": False}
            return self._encoded(transitions, simulator, {} if self.max_features is None else sizes)
        return self._chosen(*self._both(transitions, simulator))

    def default_budget(self, sample: Transitions, simulator: Simulator) -> float:
        """A user's log is what is learned from, and its simulator only compares."""
        return math.inf if sample.log else super().default_budget(sample, simulator)

    def improver(self, sample: Transitions, simulator: Simulator) -> tuple[Improver, int]:
        if not simulator.meter.is_limited:
            return super().improver(sample, simulator)
        if sample.schema.image:
            self._check_is_no_card()
            own = shared_options(self) | self.model_dump(include={"rounds", "round_episodes"})
            encoder = LinearEncoder(**own, k=max(1, self.max_features or CODES))
            return encoder.improver(sample, simulator)
        return _Practice(self, sample, simulator), _ROUNDS if self.rounds is None else self.rounds

    def _check_is_no_card(self) -> None:
        if self.returns == "card":
            raise InputError("a card needs columns, not images: set `observe: state`")

    @property
    def _card_size(self) -> int:
        return _CARD_SIZE if self.max_features is None else self.max_features

    def _chosen(self, dense: LinearPolicy, found: Found) -> LearnedPolicy:
        fits = self.max_features is None or dense.size <= self.max_features
        larger = self.returns == "dense" or (
            self.returns == "either" and fits and found.teacher_is_better
        )
        tried = [
            {
                "method": "card",
                "features": size,
                "size": size,
                "score": score,
                "chosen": not larger and size == found.card.size,
            }
            for size, score in dict(found.tried).items()
        ]
        tried += [
            each | {"chosen": each["chosen"] and larger}
            for each in dense.diagnostics.get("tried", ())
        ]
        if larger:
            return dense.with_record(
                readable=found.card, diagnostics=Group(dense.diagnostics, tried=tried)
            )
        return found.card.with_record(diagnostics=Group(tried=tried))

    def for_less_data(self, policy: LearnedPolicy) -> Learner:
        """A card is judged by earlier cards, and a dense policy by dense ones."""
        own = {name: getattr(self, name) for name in self.model_fields_set}
        return DecisionList(**own) if isinstance(policy, Card) else _Dense(**own)

    def _both(self, data: Transitions, simulator: Simulator | None) -> tuple[LinearPolicy, Found]:
        whole, rng = self.training(data, simulator), stream(self.seed, "comparison")
        size = self._card_size
        chain = Random(derive_seed(self.seed, "card"))
        from_log = simulator is None and self.estimator == "auto"
        comparison = (
            by_model(whole, rng, exact=True) if from_log else self.comparison(whole, simulator)
        )
        if comparison is None:
            with share_of_time(_TEACHING):
                teaching = with_networks(improve(whole, rng), rng)
            return teaching.policy, card_from_advantages(teaching, size, chain)
        with share_of_time(_TEACHING):
            wide = is_wide(data.schema)
            dense = self._encoded(data, simulator, {}) if wide else best_dense(self, comparison)
        effort = 1 if comparison.simulated else min(max(len(data) / _FULL_EFFORT, 0.25), 1)
        return dense, card_from_rollouts(dense, comparison, size, chain, effort)

    def _encoded(
        self, data: Transitions, simulator: Simulator | None, sizes: dict[str, Any]
    ) -> LinearPolicy:
        policy = LinearEncoder(**shared_options(self), **sizes).learn(data.followed(), simulator)
        return policy.with_record(method="encoder")


class _Practice(Improver):
    """Collects with a teacher that improves. The steps left settle between it and its card."""

    def __init__(self, learner: Auto, sample: Transitions, simulator: Simulator) -> None:
        self._learner, self._simulator = learner, simulator
        steps, rng = len(sample) + simulator.meter.left, stream(learner.seed, "teacher")
        self._teacher = Teacher(learner.discount, steps, rng)

    def behaviour(self, sample: Transitions, done: float) -> LinearPolicy | None:
        return self._teacher.behaviour(sample, done)

    def final(self, sample: Transitions) -> LearnedPolicy:
        learner, simulator = self._learner, self._simulator
        seed, rng = derive_seed(learner.seed, "card"), stream(learner.seed, "validation")
        with share_of_time(_TEACHING):
            teacher = self._teacher.best(sample, simulator)
        with share_of_time(0.7):
            found = screened_card(teacher, sample, learner._card_size, seed)
        rollouts = Rollouts(simulator, sample.schema)
        last = race([found.card, teacher], rollouts, episode_seeds(rng, RACED))
        if len(last) == 2:
            # The card was fitted to a model or to the teacher, so here it has to prove itself.
            lead, gain = last[1] - last[0], last[1].mean() - np.median(sample.returns()[:_EARLY])
            error = lead.std() / len(lead) ** 0.5
            found = found._replace(
                teacher_is_better=bool(lead.mean() > max(error, CLEARLY * abs(gain)) / 2)
            )
        return learner._chosen(teacher, found)


class DecisionList(Auto):
    """The learner `card`: a short ordered list of rules that is the whole policy.

    MHPI's chain searches among cards, with a dense policy to guide its proposals.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> card = basisforge.DecisionList(gamma=0.95, max_features=1).fit(log)
        >>> card.size, card.act({"creatinine": 0.9}), card.act({"creatinine": 2.1})
        (1, 'high', 'low')
    """

    name: ClassVar[str] = "card"
    returns: ClassVar[Literal["either", "card", "dense"]] = "card"


class _Dense(Auto):
    returns: ClassVar[Literal["either", "card", "dense"]] = "dense"
