"""What every learner shares: presets, the choice of solver, and the way to a finished policy."""

import inspect
import math
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, Self

from gymnasium import Env
from pydantic import PrivateAttr, ValidationInfo, field_validator, model_validator

from basisforge.domains.catalogue import as_simulator
from basisforge.domains.simulator import Simulator, is_compiled
from basisforge.estimation.estimator import ESTIMATORS
from basisforge.estimation.support import estimate_support
from basisforge.foundation.clock import in_time, now, time_for, time_limit
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.processes import one_thread
from basisforge.foundation.progress import doing, progress
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import Count, Positive, Probability, Settings, Whole, lowered
from basisforge.learners.online.relearning import Relearning
from basisforge.learners.online.rounds import (
    Improver,
    Rounds,
    collect_again,
    is_silent,
    learning_curve,
)
from basisforge.learners.plan import VERDICT_ESTIMATORS, Plan, make_plan
from basisforge.learners.scorers.comparison import (
    Comparison,
    by_advantages,
    by_table,
    comparison_by,
    in_simulator,
)
from basisforge.learners.scorers.scorers import Scorers
from basisforge.learners.single_action import best_single_action
from basisforge.learners.teachers.advantages import improve
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.simulation.rollouts import Rollouts
from basisforge.solvers.recipes import Design, Solver
from basisforge.solvers.training import Training
from basisforge.transitions.data import DEFAULT_GAMMA, Transitions, check_transitions
from basisforge.transitions.digests import EpisodeDigests
from basisforge.transitions.privacy import shareable

_SCORERS = ("simulator", "table", "advantages")  # besides the estimators
_ROUND_EPISODES = 10
_SILENT = (
    "The sample never reached a reward that tells one action from another. "
    "Collect more steps, with the exploring collector, or give the learner rounds and a budget."
)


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
    unused: ClassVar[tuple[str, ...]] = ()  # options below that it does without, and so refuses
    python_budget: ClassVar[int] = 400_000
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
    scorer: str = "auto"
    """What scores candidates: `simulator`, `model`, `table`, `advantages`, `double-rl`, `fitted-q`,
    `doubly-robust`, `importance`, `stitching` or your own `module:Class`. By default the plan's."""
    estimator: str = "auto"
    """What a verdict from a log rests on: `aipw`, `double-rl` or `checked-model`. By default the
    plan's. The name of a scorer sets `scorer`, unless that is given."""
    budget: Whole | None = None
    """Every simulator step that the learner may take, for new samples and for comparing policies.
    By default any number in a compiled simulator. In others 100,000 for `auto`, `card` and
    `encoder`, and else 400,000."""
    seconds: Positive | None = None
    """Stop searching in time to end after about this long, though never before there is one policy.
    The result then depends on the machine's speed."""
    rounds: Whole | None = None
    """How often to collect again with the policy so far. By default 0, but under a budget 200 for
    `auto` and `card`, and 60 for the encoding of images."""
    round_episodes: Count | None = None
    """Episodes in each round. By default as many as share the budget out, or else 10."""
    observe: Literal["observation", "state"] = "observation"
    """`state` shows the learner the true state behind a domain's images."""

    _plan: Plan | None = PrivateAttr(None)

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        for name in cls.unused:
            cls.model_fields.pop(name, None)
        cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{cls.options_text()}"

    def fit(
        self, transitions: Transitions, simulator: Simulator | Env[Any, Any] | None = None
    ) -> LearnedPolicy:
        """Learn a policy from every step given.

        Args:
            transitions: from `read_transitions` or `collect`.
            simulator: if given, it compares the candidates, and gives the samples of further
                `rounds`. A Gymnasium environment serves too.

        Returns:
            The policy, which remembers how its log was read and which episodes it learned from.
        """
        check_transitions(transitions)
        if transitions.log:
            transitions.log.check()
        simulator = None if simulator is None else as_simulator(simulator)
        if self.rounds and simulator is None:
            raise InputError("`rounds` needs a simulator")
        transitions = self.observed(transitions)
        plan = self.plan(transitions, simulator)
        settings = self.resolved(transitions, simulator).following(plan)
        whole, transitions = transitions, shareable(transitions)
        takes_all = simulator is None and not transitions.schema.image and self.adjusts
        steps = transitions if takes_all else transitions.followed()
        started = now()
        with one_thread(), time_limit(self.seconds), doing("learning"):
            if simulator is not None:
                policy = settings._learn_in_rounds(steps, simulator)
            elif transitions.schema.width:
                policy = settings.learn(steps, None)
            else:
                policy = best_single_action(
                    transitions, settings.discount, stream(self.seed, "folds")
                )
        policy.diagnostics["seconds"] = now() - started
        # Rounds cannot make a sample silent, so nearly always the join is never made.
        silent = transitions.is_simulated and is_silent(transitions)
        if silent and (not policy.added or is_silent(transitions.joined(policy.added))):
            policy.diagnostics["trouble"] = _SILENT
            warnings.warn(f"Nothing was learned. {_SILENT}", stacklevel=2)
        name = self.name or type(self).__name__
        memory: dict[str, Any] = {
            "log": transitions.log,
            "learned_from": transitions.log and EpisodeDigests.of(whole, transitions.schema),
            "provenance": {
                "learner": name,
                "plan": plan.to_json(),
                "settings": settings.model_dump(mode="json"),
                "transitions": transitions.provenance,
                "steps": whole.total_steps,
            },
        }
        readable = policy.readable and policy.readable.with_record(**memory)
        return policy.with_record(method=policy.method or name, readable=readable, **memory)

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LearnedPolicy:
        raise NotImplementedError

    def observed(self, transitions: Transitions) -> Transitions:
        return transitions.with_true_state() if self.observe == "state" else transitions

    def plan(self, data: Transitions, simulator: Simulator | None) -> Plan:
        """Return the plan that it follows, or else the one for these steps."""
        return self._plan or self.make_plan(self.observed(data), simulator)

    def following(self, plan: Plan | None) -> Self:
        learner = self.model_copy()
        learner._plan = plan
        return learner

    def make_plan(self, data: Transitions, simulator: Simulator | None) -> Plan:
        """The learner itself stands in the teacher's place."""
        scorer = getattr(self, "scorer", None)
        plan = make_plan(data, bool(simulator), scorer=scorer or "auto", estimator=self.estimator)
        if scorer == "auto" and plan.scorer == "advantages" and not self.adjusts:
            plan = plan._replace(scorer="doubly-robust")
        name = self.name or type(self).__name__
        reasons = [f"the learner is {name}", *plan.reasons]
        return Plan(name, scorer and plan.scorer, plan.estimator, reasons)

    def improver(self, sample: Transitions, simulator: Simulator) -> tuple[Improver, int]:
        """Return what gives each round its policy, and the number of rounds."""
        return Relearning(self, simulator, self.rounds or 0), self.rounds or 0

    def default_budget(self, sample: Transitions, simulator: Simulator) -> float:
        compiled = is_compiled(simulator.connect(sample.schema))
        return math.inf if compiled else self.python_budget

    def budget_for(self, sample: Transitions, simulator: Simulator) -> float:
        return self.default_budget(sample, simulator) if self.budget is None else self.budget

    def _learn_in_rounds(self, sample: Transitions, simulator: Simulator) -> LearnedPolicy:
        budget = self.budget_for(sample, simulator)
        simulator = simulator.within(budget)
        improver, count = self.improver(sample, simulator)
        episodes = self.round_episodes or (_ROUND_EPISODES if budget == math.inf else None)
        rounds = Rounds(count, improver.collecting * budget, episodes)
        with time_for("rounds"):
            whole = collect_again(improver, sample, simulator, rounds, stream(self.seed, "rounds"))
        policy = improver.final(whole)
        policy.diagnostics["simulator_steps"] = simulator.meter.spent
        if len(whole) == len(sample):
            return policy
        policy.diagnostics.update(added_steps=len(whole) - len(sample), curve=learning_curve(whole))
        return policy.with_record(added=whole.select(slice(len(sample), None)))

    @property
    def expert(self) -> Any:
        """A policy of the user's that it learns from, if there is one."""
        return None

    @property
    def discount(self) -> float:
        return DEFAULT_GAMMA if self.gamma is None else self.gamma

    def training(self, transitions: Transitions, simulator: Simulator | None) -> Training:
        """Without a simulator to vouch for it, a policy keeps to actions that the log supports."""
        support = None
        if self.support or (self.support is None and simulator is None):
            support = estimate_support(transitions, stream(self.seed, "support"), self.support)
        training = Training(transitions.followed(), self.discount, support)
        training.recorded = transitions
        return training

    def comparison(self, training: Training, simulator: Simulator | None) -> Comparison:
        """Return what compares this learner's candidates: rollouts, or estimates from the log."""
        data, rng = training.transitions, stream(self.seed, "comparison")
        scorer = self.plan(data, simulator).scorer
        if scorer == "simulator" and simulator is not None:
            rollouts = Rollouts(simulator, data.schema)
            scorers = Scorers.simulated(rollouts, self.seed, None, data)
            return in_simulator(training, scorers, rollouts)
        if scorer == "table":
            return by_table(training)
        if scorer == "advantages":
            found = improve(training, rng)
            return by_advantages(found.problem, found.estimator.nuisances, rng)
        return comparison_by(ESTIMATORS.load(str(scorer)), training, rng)

    def for_less_data(self, policy: LearnedPolicy) -> "Learner":
        """Return the learner of this policy's earlier versions, from parts of its log."""
        return self

    def for_round(self, steps: int) -> "Learner":
        """Return the learner of a round before the last, whose sample has so many steps."""
        return self

    @model_validator(mode="before")
    @classmethod
    def _used_options(cls, given: Any) -> Any:
        for name in sorted(set(cls.unused) & set(lowered(given))):
            raise InputError(f"the learner `{cls.name}` does not use `{name}`: leave it out")
        return given

    @field_validator("scorer", "estimator", check_fields=False)
    @classmethod
    def _known_part(cls, name: str, info: ValidationInfo) -> str:
        known = ["auto", *(_SCORERS if info.field_name == "scorer" else VERDICT_ESTIMATORS)]
        known += ESTIMATORS.entries if "scorer" in cls.model_fields else ()
        if ":" in name and "scorer" in cls.model_fields:
            return name
        if name.lower() not in known:
            raise InputError(f"unknown {info.field_name} {name!r}. {choices(name, set(known))}")
        return name.lower()

    def iterates(self, training: Training, design: Design) -> Iterator[LinearPolicy]:
        """Yield the solver's policies on these features, and last its final one."""
        features = design.features
        recipe = design.recipe(training, self.solver, self.iterations, self.ridge)
        solutions = recipe.iterates(training.batches(features), features.k)
        for weights, converged, iterations in in_time(progress(solutions, "solving")):
            report = Group(converged=converged, iterations=iterations)
            policy = training.policy(features, weights)
            yield policy.with_record(iterations=iterations, diagnostics=report)

    def solve(self, training: Training, design: Design) -> LinearPolicy:
        return deque(self.iterates(training, design), maxlen=1)[0]

    def resolved(self, transitions: Transitions, simulator: Simulator | None) -> Self:
        """Return itself with its preset's values and its discount filled in."""
        defaults: dict[str, Any] = {}
        if getattr(self, "preset", None) == "paper":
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
