"""A sample and a discount, made ready for the solvers."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from basisforge.features.indicators import Indicators
from basisforge.features.logical import LogicalFeatures
from basisforge.features.maps import FeatureMap
from basisforge.foundation.arrays import Array
from basisforge.foundation.grouping import distinct_rows
from basisforge.foundation.progress import progress
from basisforge.policy.greedy import TIE
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.support import Support
from basisforge.solvers.problem import Batch, Steps, greedy_targets, return_bounds, tie_tolerance
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack, take

_KEPT_NUMBERS = 24_000_000


class Training:
    def __init__(
        self,
        transitions: Transitions,
        gamma: float,
        support: Support | None = None,
        weights: Array | None = None,
    ) -> None:
        """`weights` counts each step so many times, and is for steps that fit in memory."""
        self.weights = weights
        self.transitions, self.schema = transitions, transitions.schema
        self.recorded = (
            transitions  # with any steps that no solver can use, for want of a successor
        )
        self.gamma, self.support = gamma, support
        ties, lows, highs = zip(
            *((tie_tolerance(p.rewards), *return_bounds(p, gamma)) for p in transitions.parts()),
            strict=True,
        )
        self.tolerance, self.bounds = max(ties), (min(lows), max(highs))
        if transitions.min_episodes > 1:  # a policy stores it, so it must not be one person's
            paid = np.abs(transitions.rewards[transitions.rewards != 0])
            self.tolerance = (
                TIE * 10.0 ** math.ceil(math.log10(np.median(paid))) if len(paid) else 0.0
            )

    @cached_property
    def steps(self) -> Steps:
        steps = Steps.of(self.transitions)
        return steps if self.weights is None else steps._replace(counts=self.weights)

    def select(self, steps: Array) -> "Training":
        weights = None if self.weights is None else self.weights[steps]
        return Training(self.transitions.select(steps), self.gamma, self.support, weights)

    def sampled(self, steps: int) -> "Training":
        """Return itself, or a sample small enough to try many candidates on."""
        data = self.transitions
        if len(data) == data.total_steps <= steps:
            return self
        return Training(data.in_memory().thinned(steps), self.gamma, self.support)

    @cached_property
    def reach(self) -> int:
        """How many backups carry a reward as far as it matters."""
        longest = self.transitions.longest
        return max(10, longest if self.gamma == 1 else math.ceil(2 / (1 - self.gamma)))

    @cached_property
    def allowed(self) -> Array:
        return self.allowed_in(self.transitions)

    def allowed_in(self, data: Transitions) -> Array:
        """Flag the actions that are both legal and supported at each observation."""
        legal = data.allowed()
        return self.support.allowed(data.observations, legal) if self.support else legal

    @cached_property
    def distinct(self) -> tuple[Array, Array, Steps]:
        """Each distinct observation's first row, each row's number, and the steps between them."""
        seen = self.transitions.observations
        first, group = distinct_rows(
            seen.index if isinstance(seen, FrameStack) else seen, self.allowed
        )
        steps = self.steps
        return first, group, steps if len(first) == len(group) else steps.merged(group)

    def batches(self, features: FeatureMap) -> Iterable[Batch]:
        """Return every step, in batches that are kept if they fit and else made on each pass."""
        binary = isinstance(features, LogicalFeatures | Indicators)
        width = len(self.schema.columns) if binary else features.k
        data = self.transitions
        if len(data) == data.total_steps:
            # Binary features are found for every row, and dense ones for each distinct one.
            rows = len(data) if binary else len(self.distinct[0])
            if rows * width <= _KEPT_NUMBERS or self.weights is not None:
                return [self.merged(features) if binary else self.batch(features)]  # type: ignore[arg-type]
        return _StreamedBatches(self, features, _KEPT_NUMBERS // 8 // max(width, 8))

    def batch(self, features: FeatureMap) -> Batch:
        """Return the steps in memory as one batch, with each distinct observation once."""
        first, _, steps = self.distinct
        rows = features.rows(take(self.transitions.observations, first))
        return Batch(rows, rows, self.allowed[first], steps)

    def merged(self, features: LogicalFeatures | Indicators) -> Batch:
        """Return one batch in which what the features cannot tell apart stands once."""
        rows = features.rows(self.transitions.observations)
        first, group = distinct_rows(rows.slots, self.allowed)
        rows = rows._replace(slots=rows.slots[first])
        return Batch(rows, rows, self.allowed[first], self.steps.merged(group))

    def targets(self, values: Array) -> Array:
        """Return each step's reward and clipped greedy next value, given (rows, actions) values."""
        return greedy_targets(values, self.allowed, self.steps, self.gamma, self.bounds)

    def td_errors(self, policy: LinearPolicy) -> Array:
        data = self.transitions
        values = policy.values(self.transitions.observations)
        return self.targets(values) - values[data.state, data.actions]

    def policy(self, features: FeatureMap, weights: Array) -> LinearPolicy:
        return LinearPolicy(
            self.schema, features, weights, self.gamma, self.tolerance, self.support
        )


class _StreamedBatches:
    """Batches of a large sample. Binary features merge steps so well that those are kept."""

    def __init__(self, training: Training, features: FeatureMap, steps: int) -> None:
        self._training, self._features, self._steps = training, features, steps
        self._kept: list[Batch] | None = None

    def __iter__(self) -> Iterator[Batch]:
        if self._kept is not None:
            yield from self._kept
            return
        whole, features, held = self._training, self._features, 0
        kept: list[Batch] = []
        for chunk in progress(whole.transitions.chunks(self._steps), "a pass over the chunks"):
            if isinstance(features, LogicalFeatures | Indicators):
                part = Training(chunk, whole.gamma, whole.support)
                batch = part.merged(features)
                held += batch.rows.slots.size + 8 * len(batch.steps.state)  # type: ignore[union-attr]
            else:
                rows = features.rows(chunk.observations)
                batch = Batch(rows, rows, whole.allowed_in(chunk), Steps.of(chunk))
                held += len(chunk) * (features.k + 8)
            kept = [*kept, batch] if held <= _KEPT_NUMBERS else []
            yield batch
        self._kept = kept or None
