"""What every learner shares: presets, the choice of solver, and the way to a finished policy."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from threadpoolctl import threadpool_limits

from basisforge.domains.simulator import Simulator
from basisforge.evaluation.rollouts import Rollouts
from basisforge.evaluation.scoring import Scorers, telling_horizon
from basisforge.foundation.compiled import stopwatch
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.settings import Count, Positive, Probability, Settings, Whole
from basisforge.learners.training import Design, Recipe, Solver, Training
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions

DEFAULT_GAMMA = 0.99


class Learner(Settings):
    """Settings go in the constructor and work is done in `fit`. Subclasses give `learn`."""

    name: ClassVar[str] = ""
    paper: ClassVar[Mapping[str, Any]] = {}

    preset: Literal["paper"] | None = None
    """`paper` takes the published value for each option that is not set."""
    gamma: Probability | None = None
    """The discount. By default it is the domain's own, or else 0.99."""
    seed: Whole = 0
    """Seeds the learner's random choices. In a workflow it is mixed with each run's own seed."""
    solver: Solver = "fitted-q"
    """Fitted Q iteration with clipped targets, or least-squares policy iteration."""
    iterations: Count | None = None
    """The solver's limit. By default 20 for LSPI, and for fitted Q it follows the discount."""
    ridge: Positive = 1e-3
    """Added to the diagonal of the solver's summed system."""
    observe: Literal["observation", "state"] = "observation"
    """`state` shows the learner the true state behind a domain's images."""

    def fit(self, transitions: Transitions, simulator: Simulator | None = None) -> Policy:
        """Return a policy. A simulator, if given, is used to compare candidates."""
        settings = self._resolved(transitions, simulator)
        if settings.observe == "state":
            transitions = transitions.with_true_state()
        # The matrices are small, and one thread gives the same numbers on any number of cores.
        with threadpool_limits(1, "blas"), stopwatch() as seconds:
            policy = settings.learn(transitions, simulator)
        policy.diagnostics["seconds"] = seconds()
        origin = {"learner": self.name, "settings": settings.model_dump(mode="json")}
        return replace(
            policy,
            provenance=origin | {"transitions": transitions.provenance, "steps": len(transitions)},
        )

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> Policy:
        raise NotImplementedError

    @property
    def discount(self) -> float:
        return DEFAULT_GAMMA if self.gamma is None else self.gamma

    def scorers(self, transitions: Transitions, simulator: Simulator | None) -> Scorers | None:
        """Return what compares this learner's candidates, if anything can."""
        if simulator is None:
            return None
        rollouts, horizon = Rollouts(simulator, transitions.schema), telling_horizon(transitions)
        return Scorers.simulated(rollouts, self.seed, None, horizon)

    def training(self, transitions: Transitions) -> Training:
        return Training(transitions, self.discount)

    def iterates(self, training: Training, design: Design) -> Iterator[Policy]:
        """Yield the solver's policies on these features, and last its final one."""
        features, penalty, *ties = design
        penalty = self.ridge * np.eye(features.k) if penalty is None else penalty
        recipe = Recipe(training, self.solver, self.iterations, penalty, *ties)
        for weights, converged, iterations in recipe.iterates(
            training.batches(features), features.k
        ):
            report = Group(converged=converged, iterations=iterations)
            yield replace(training.policy(features, weights), diagnostics=report)

    def solve(self, training: Training, design: Design) -> Policy:
        return deque(self.iterates(training, design), maxlen=1)[0]

    def _resolved(self, transitions: Transitions, simulator: Simulator | None) -> Self:
        defaults: dict[str, Any] = {}
        if self.preset == "paper":
            defaults = {**self.paper, **(simulator.paper.get(self.name, {}) if simulator else {})}
        settings = self.over(defaults)
        if settings.gamma is None:
            gamma = DEFAULT_GAMMA if transitions.gamma is None else transitions.gamma
            return settings.model_copy(update={"gamma": gamma})
        return settings
