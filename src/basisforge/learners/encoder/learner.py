"""The linear encoder: Algorithm 1, with its choices made on validation data."""

from dataclasses import replace
from typing import Any, ClassVar

from basisforge.domains.simulator import Simulator
from basisforge.estimation.double_rl import DoubleRL
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.foundation.clock import in_time, seconds_left, time_for
from basisforge.foundation.errors import InputError
from basisforge.foundation.progress import progress
from basisforge.foundation.seeds import stream
from basisforge.learners.encoder.bellman import CODES, coded_network
from basisforge.learners.encoder.encodings import Choice, Encodings
from basisforge.learners.encoder.kernel_codes import is_redrawn
from basisforge.learners.encoder.raw import RawFeatures
from basisforge.learners.encoder.settings import EncoderSettings
from basisforge.learners.online.rounds import Improver
from basisforge.learners.scorers.choice import choose
from basisforge.learners.scorers.scorers import Scorers
from basisforge.learners.scorers.validation import best_solution, prediction_errors
from basisforge.learners.teachers.network import NetworkTeacher
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.neural_fitted_q import GROWING, Targets
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack

_PRODUCT_RIDGES, _FOLDS, _FINALISTS = (10.0, 1000.0), 5, 4
_MOST_RANKED, _ROUNDS = 150_000, 60
_LEAST_FOR_A_NETWORK = 500  # steps
_MOST_RIVALLED, _MOST_PIXELS = 60_000, 25_000_000


class LinearEncoder(EncoderSettings):
    """Compresses raw features to the few that predict the next ones and the reward.

    Example:
        >>> sample = basisforge.collect(basisforge.make_simulator("pendulum-pixels"), episodes=20)
        >>> basisforge.LinearEncoder(preset="paper", k=10).fit(sample).weights.shape
        (3, 10)
    """

    python_budget: ClassVar[int] = 100_000

    def learn(self, transitions: Transitions, simulator: Simulator | None) -> LinearPolicy:
        if self.lift == "kernel" and not (self.objective or transitions.schema.image):
            raise InputError("for a table, `lift: kernel` needs an `objective`")
        with time_for("candidates"):
            choices = [] if self.objective else self._ranked_choices(transitions)
            network = not choices or (
                simulator is None and self._network_is_better(transitions, choices[0])
            )
        if network:
            teacher = self.teacher(transitions, len(transitions), Targets())
            support = self.training(transitions, simulator).support
            best = teacher.best(transitions, simulator, self.seed)
            return replace(best, support=support).with_record(method="encoder")
        policy = None
        for _ in in_time(range(self.updates)):
            encodings = Encodings(self, transitions, policy)
            training = self.training(transitions, simulator)
            compares = self.validate_iterations or len(choices) > 1
            comparison = self.comparison(training, simulator) if compares else None
            designs = [encodings.design(choice) for choice in in_time(choices[:_FINALISTS])]
            policy = best_solution(self, designs, training, comparison, self.validate_iterations)
        assert policy is not None
        policy.diagnostics.update(encodings.reports.get(policy.features.learned, {}))
        return policy

    def improver(self, sample: Transitions, simulator: Simulator) -> tuple[Improver, int]:
        if not simulator.meter.is_limited or not (self.objective or self._is_open(sample)):
            return super().improver(sample, simulator)
        return _Online(self, sample, simulator), _ROUNDS if self.rounds is None else self.rounds

    def teacher(self, sample: Transitions, steps: float, targets: Targets) -> NetworkTeacher:
        k, rng = self.k if isinstance(self.k, int) else CODES, stream(self.seed, "network")
        objective = self.objective or "bellman"
        network = coded_network(sample, objective, self.lift, k, self.discount, targets, rng)
        return NetworkTeacher(network, sample, steps)

    def _is_open(self, sample: Transitions) -> bool:
        """Say whether these are images, and no option has ruled the Bellman objective out."""
        chosen = self.model_fields_set & {
            "preset",
            "products",
            "rank",
            "method",
            "updates",
            "shared",
        }
        return bool(sample.schema.image) and not chosen and self.lift != "kernel"

    def _network_is_better(self, sample: Transitions, choice: Choice) -> bool:
        if not self._is_open(sample) or len(sample) < _LEAST_FOR_A_NETWORK or seconds_left() < 0:
            return False
        fitting, checking = self._split(sample)
        data = fitting.transitions
        linear = self.solve(fitting, Encodings(self, data, None).design(choice))
        network = self.teacher(data, len(data), Targets()).best(data, None, self.seed)
        # Its values always fit more closely, even where it acts far worse, so an estimate decides.
        value = DoubleRL(Nuisances(checking.transitions, self.discount, stream(self.seed, "value")))
        return bool(value(network).mean() > value(linear).mean())

    def _split(self, sample: Transitions) -> tuple[Training, Training]:
        sample = sample.thinned(_MOST_RANKED)
        held_out = sample.folds(_FOLDS, stream(self.seed, "folds")) == 0
        fitting, checking = (
            Training(sample.select(s), self.discount) for s in (~held_out, held_out)
        )
        return fitting, checking

    def _ranked_choices(self, transitions: Transitions) -> list[Choice]:
        """Return the sizes and kinds of encoding left open, best first on held-out episodes."""
        width = RawFeatures.of(transitions).width
        sizes = sorted({min(k, width) for k in ([self.k] if isinstance(self.k, int) else self.k)})
        choices = [] if self.products or self.lift == "kernel" else [Choice(size) for size in sizes]
        if self.products is not False or not choices:
            lifts: Any = ["none"]
            if transitions.schema.image and self.lift == "kernel":
                lifts = ["kernel"]
            elif transitions.schema.image and not self.lift and is_redrawn(transitions):
                lifts = ["none", "kernel"]
            choices += [Choice(0, ridge, lift) for lift in lifts for ridge in _PRODUCT_RIDGES]
        if len(choices) == 1 or len(transitions) < 2 * _FOLDS:
            return choices[:1]
        fitting, checking = self._split(transitions)
        encodings = Encodings(self, fitting.transitions, None)
        tried = in_time(progress(choices, "trying encodings"))
        policies = [self.solve(fitting, encodings.design(choice)) for choice in tried]
        best, *others = (
            choices[i] for i in prediction_errors(policies, checking).argsort(kind="stable")
        )
        # Rollouts through a kernel lift are slow, so it is a finalist only where it predicts best.
        return [best, *(choice for choice in others if choice.lift == "none")]


class _Online(Improver):
    """Collects with the network. Unless an `objective` was set, the other codes then race it."""

    def __init__(self, encoder: LinearEncoder, sample: Transitions, simulator: Simulator) -> None:
        self._encoder, self._simulator = encoder, simulator
        self._teacher = encoder.teacher(sample, len(sample) + simulator.meter.left, GROWING)

    def behaviour(self, sample: Transitions, done: float) -> LinearPolicy | None:
        return self._teacher.behaviour(sample, done)

    def final(self, sample: Transitions) -> LinearPolicy:
        encoder, simulator = self._encoder, self._simulator
        with time_for("candidates"):
            policies = [
                self._teacher.best(sample, simulator.within(simulator.meter.left / 2), encoder.seed)
            ]
        del self._teacher  # which holds a row for every observation
        if not encoder.objective and seconds_left() > 0:
            policies.append(encoder.learn(_affordable(sample), simulator.within(0)))
        best = choose(policies, Scorers.racing(simulator, sample, encoder.seed + 1))
        return policies[best].with_record(method="encoder")


def _affordable(sample: Transitions) -> Transitions:
    """Return a part with not too many distinct frames, which the linear solvers hold in full."""
    seen = sample.observations
    assert isinstance(seen, FrameStack)
    sample = replace(sample, observations=(seen := FrameStack.of(seen.frames, seen.index)))
    share = min(1, _MOST_PIXELS / seen.frames.size)
    return sample.thinned(min(int(share * len(sample)), _MOST_RIVALLED))
