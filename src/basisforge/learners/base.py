"""What every learner shares: presets, the choice of solver, and the way to a finished policy."""

import inspect
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

from pydantic import field_validator

from basisforge.domains.simulator import Simulator, check_simulator
from basisforge.estimation.doubly_robust import DoublyRobust
from basisforge.estimation.estimator import ESTIMATORS
from basisforge.estimation.support import estimate_support
from basisforge.foundation.compiled import stopwatch
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.processes import one_thread
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import Count, Positive, Probability, Settings, Whole
from basisforge.learners.advantages import improve
from basisforge.learners.choice.comparison import (
    Comparison,
    by_advantages,
    by_model,
    comparison_by,
    in_simulator,
)
from basisforge.learners.choice.scorers import Scorers
from basisforge.learners.single_action import best_single_action
from basisforge.policy.linear import LinearPolicy
from basisforge.simulation.rollouts import Rollouts
from basisforge.solvers.recipes import Design, Solver
from basisforge.solvers.training import Training
from basisforge.transitions.data import DEFAULT_GAMMA, Transitions, check_transitions
from basisforge.transitions.digests import EpisodeDigests
from basisforge.transitions.recoding import without_rare_labels


class Learner(Settings):
    """The base of every learner. Options go in the constructor, and work is done in `fit`.

    A learner of your own gives `learn`, and its annotated fields are its options in a config.

    Example:
        >>> issubclass(basisforge.MHPI, basisforge.Learner)
        True
    """

    name: ClassVar[str] = ""
    paper: ClassVar[Mapping[str, Any]] = {}
    # Whether it learns a log's advantages, adjusted for confounding, in place of its values.
    adjusts: ClassVar[bool] = False
    size_option: ClassVar[str] = "max_features"  # what `--max-features` sets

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
    support: Probability | None = None
    """Choose only actions that the log takes at least this often, relative to its favourite in that
    situation. By default 0 with a simulator, and else from 0.3 down to 0.02 as the log grows."""
    estimator: str = "auto"
    """What scores candidates: `model`, `fitted-q`, `doubly-robust`, `double-rl`, `importance`,
    `stitching`, or your own `module:Class`. `auto` is the simulator, or else what suits the log."""
    observe: Literal["observation", "state"] = "observation"
    """`state` shows the learner the true state behind a domain's images."""

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{cls.options_text()}"

    def fit(self, transitions: Transitions, simulator: Simulator | None = None) -> LinearPolicy:
        """Learn a policy from every step given.

        Args:
            transitions: from `read_transitions` or `collect`.
            simulator: if given, it compares the candidates.

        Returns:
            The policy, which remembers how its log was read and which episodes it learned from.
        """
        check_transitions(transitions)
        if transitions.log:
            transitions.log.check()
        if simulator is not None:
            check_simulator(simulator)
        settings = self._resolved(transitions, simulator)
        if settings.observe == "state":
            transitions = transitions.with_true_state()
        transitions = without_rare_labels(transitions)
        with one_thread(), stopwatch() as seconds:
            if transitions.schema.width:
                policy = settings.learn(transitions, simulator)
            else:
                policy = best_single_action(
                    transitions, settings.discount, stream(self.seed, "folds")
                )
        policy.diagnostics["seconds"] = seconds()
        name = self.name or type(self).__name__
        memory: dict[str, Any] = {
            "log": transitions.log,
            "learned_from": transitions.log and EpisodeDigests.of(transitions),
            "provenance": {
                "learner": name,
                "settings": settings.model_dump(mode="json"),
                "transitions": transitions.provenance,
                "steps": transitions.total_steps,
            },
        }
        readable = policy.readable and replace(policy.readable, **memory)
        return replace(policy, method=policy.method or name, readable=readable, **memory)

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        raise NotImplementedError

    @property
    def discount(self) -> float:
        return DEFAULT_GAMMA if self.gamma is None else self.gamma

    def training(self, transitions: Transitions, simulator: Simulator | None) -> Training:
        """Without a simulator to vouch for it, a policy keeps to actions that the log supports."""
        support = None
        if self.support or (self.support is None and simulator is None):
            support = estimate_support(transitions, stream(self.seed, "support"), self.support)
        return Training(transitions, self.discount, support)

    def comparison(self, training: Training, simulator: Simulator | None) -> Comparison:
        """Return what compares this learner's candidates: rollouts, or estimates from the log."""
        data, rng = training.transitions, stream(self.seed, "comparison")
        if self.estimator != "auto":
            return comparison_by(ESTIMATORS.load(self.estimator), training, rng)
        if simulator is not None:
            rollouts = Rollouts(simulator, data.schema)
            return in_simulator(
                training, Scorers.simulated(rollouts, self.seed, None, data), rollouts
            )
        if modelled := by_model(training, rng, exact=self.adjusts):
            return modelled
        if not self.adjusts or data.schema.image:
            return comparison_by(DoublyRobust, training, rng)
        found = improve(training, rng)
        return by_advantages(found.problem, found.estimator.logged, rng)

    def for_less_data(self, policy: LinearPolicy) -> "Learner":
        """Return the learner of this policy's earlier versions, from parts of its log."""
        return self

    @field_validator("estimator")
    @classmethod
    def _known_estimator(cls, name: str) -> str:
        if name.lower() != "auto":
            ESTIMATORS.address(name)
        return name if ":" in name else name.lower()

    def iterates(self, training: Training, design: Design) -> Iterator[LinearPolicy]:
        """Yield the solver's policies on these features, and last its final one."""
        features = design.features
        recipe = design.recipe(training, self.solver, self.iterations, self.ridge)
        for weights, converged, iterations in recipe.iterates(
            training.batches(features), features.k
        ):
            report = Group(converged=converged, iterations=iterations)
            policy = training.policy(features, weights)
            yield replace(policy, iterations=iterations, diagnostics=report)

    def solve(self, training: Training, design: Design) -> LinearPolicy:
        return deque(self.iterates(training, design), maxlen=1)[0]

    def _resolved(self, transitions: Transitions, simulator: Simulator | None) -> Self:
        defaults: dict[str, Any] = {}
        if self.preset == "paper":
            defaults = {
                "support": 0,
                **self.paper,
                **(simulator.paper.get(self.name, {}) if simulator else {}),
            }
        settings = self.over(defaults)
        if settings.gamma is None:
            gamma = DEFAULT_GAMMA if transitions.gamma is None else transitions.gamma
            return settings.model_copy(update={"gamma": gamma})
        return settings
