"""Trying several learners, and choosing among them from the data."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from basisforge.domains.simulator import Simulator
from basisforge.features.bases import table_inputs
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Inputs
from basisforge.features.primitives import is_wide
from basisforge.features.screening import screened_inputs
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.progress import progress
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import Positive, Whole
from basisforge.learners.advantages import improve
from basisforge.learners.base import Learner
from basisforge.learners.choice.comparison import Comparison, by_model
from basisforge.learners.choice.scorers import choose
from basisforge.learners.encoder.encodings import Choice, Encodings
from basisforge.learners.encoder.learner import LinearEncoder
from basisforge.learners.mhpi.learner import MHPI
from basisforge.learners.mhpi.search import search
from basisforge.learners.mhpi.simulated import Budget
from basisforge.learners.policy_search import MOST_WEIGHTS, tuned_linear
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.designs import pooled, quadratic_design, radial_design, table_design
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_PROPOSALS, _MOST_RULES, _ENCODED = 20, 10, 25


class Entry(NamedTuple):
    method: str
    policy: LinearPolicy
    design: Design | None = None  # None where no solver on fixed features made the policy


class Auto(Learner):
    """Tries several learners, and prefers the readable policy, and then the smaller, where the data
    cannot tell them apart.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> policy = basisforge.Auto(gamma=0.95).fit(log)
        >>> policy.act({"ward": "icu", "fever": 39.4, "creatinine": 0.9})
        'high'
    """

    name: ClassVar[str] = "auto"

    max_features: Whole | None = None
    """The most rules, or other features, that the policy may have."""
    seconds: Positive | None = None
    """Start nothing new after about this long. The result then depends on the machine's speed."""

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        from_log = simulator is None and self.estimator == "auto"
        if transitions.schema.image or (is_wide(transitions.schema) and not from_log):
            return self._encoded(transitions, simulator)
        deadline = time.perf_counter() + (self.seconds or math.inf)
        whole, rng = self.training(transitions, simulator), stream(self.seed, "comparison")
        comparison = (
            by_model(whole, rng, exact=True) if from_log else self.comparison(whole, simulator)
        )
        if comparison is None:
            return improve(whole, rng, self._cap).policy
        halfway = time.perf_counter() / 2 + deadline / 2
        entries = [Entry("mhpi", self._rules(comparison, halfway))]
        inputs = screened_inputs(comparison.training.transitions)
        designs = list(self._designs(comparison.training, inputs))
        for method, design in progress(designs, "trying bases"):
            if time.perf_counter() < deadline and design.features.learned <= self._cap:
                entries.append(Entry(method, self.solve(comparison.training, design), design))
        if comparison.rolls_out and not comparison.simulated and time.perf_counter() < deadline:
            entries += self._tuned(entries, comparison, inputs)
        entries[1:] = sorted(entries[1:], key=lambda entry: entry.policy.features.learned)
        policies = [entry.policy for entry in entries]
        best = entries[choose(policies, comparison.scorers)]
        chosen = best.policy
        if best.design and comparison.training is not whole:
            chosen = self.solve(whole, best.design)
        tried = [
            {
                "method": e.method,
                "features": e.policy.features.learned,
                "score": float(comparison.scorers.screening(e.policy).mean()),
                "chosen": e is best,
            }
            for e in entries
        ]
        readable = next(entry.policy for entry in entries if entry.method == "mhpi")
        report = Group(chosen.diagnostics, estimator=comparison.estimator, tried=tried)
        return replace(
            chosen,
            method=best.method,
            diagnostics=report,
            readable=None if readable is chosen else replace(readable, method="mhpi"),
        )

    @property
    def _cap(self) -> float:
        return math.inf if self.max_features is None else self.max_features

    def _shared(self) -> dict[str, Any]:
        return self.model_dump(include={"gamma", "seed", "support", "estimator"})

    def _encoded(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        sizes = (
            {} if self.max_features is None else {"k": max(1, self.max_features), "products": False}
        )
        policy = LinearEncoder(**self._shared(), **sizes).learn(transitions, simulator)
        return replace(policy, method="encoder")

    def _rules(self, comparison: Comparison, deadline: float) -> LinearPolicy:
        rules = int(min(_MOST_RULES, self._cap))
        settings = MHPI(
            **self._shared(), proposals=_PROPOSALS, chains=1, max_rules=rules, finalists=6
        )
        return search(settings, comparison, Budget(deadline=deadline))

    def _tuned(self, entries: list[Entry], comparison: Comparison, inputs: Inputs) -> list[Entry]:
        training, scorer = comparison.training, comparison.scorers.search
        if inputs.width * len(training.schema.actions) > MOST_WEIGHTS or inputs.width > self._cap:
            return []
        teacher = max((entry.policy for entry in entries), key=lambda policy: scorer(policy).mean())
        rng = stream(self.seed, "tuning")
        return [Entry("linear", tuned_linear(training, inputs, teacher, scorer, rng))]

    def _designs(self, training: Training, inputs: Inputs) -> Iterator[tuple[str, Design]]:
        data, rng = training.transitions, stream(self.seed, "bases")
        every = table_inputs(data)
        designs = [
            ("table", table_design(training, ridge))
            for ridge in (2, 10, 40)
            if self.solver == "fitted-q"
        ]
        for columns in [inputs] if inputs.width == every.width else [inputs, every]:
            designs.append(("linear", pooled(DenseFeatures(columns), 10)))
            designs += [("quadratic", quadratic_design(columns, ridge)) for ridge in (1, 30)]
        for width, ridge in ((0.3, 0.03), (0.6, 0.1), (1, 0.1), (0.7, 10)):
            designs.append(("rbf", radial_design(training, inputs, width, ridge, rng)))
        encodings = Encodings(LinearEncoder(**self._shared(), k=_ENCODED), data, None)
        designs.append(("encoder", encodings.design(Choice(product_ridge=10))))
        return ((method, design) for method, design in designs if design)
