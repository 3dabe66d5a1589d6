"""An estimate of one policy's value, with what it rests on."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy


class Assessment(NamedTuple):
    terms: Array  # for each episode. Their mean is the value.
    weights: Array  # how much each step counts
    unsupported: Array  # for each observation, the share of the value that nothing there can check
    below: float = 0.0  # how much lower the value could be, beyond the terms' scatter
    above: float = 0.0
    doubt: str | None = None  # a check that it failed, as what the policy does

    @classmethod
    def of_parts(cls, parts: Sequence[tuple["Assessment", Array]]) -> "Assessment":
        """Join estimates that are each for their own flagged episodes."""
        total = sum(int(episodes.sum()) for _, episodes in parts)
        shares: list[tuple[Any, float]] = [(part, int(own.sum()) / total) for part, own in parts]
        means: Any = (sum([part[at] * share for part, share in shares]) for at in range(1, 5))
        return cls(sum((part.terms * own for part, own in parts), np.zeros(1)), *means)

    @property
    def effective_steps(self) -> float:
        """Kish's effective sample size."""
        return float(self.weights.sum() ** 2 / max(float(self.weights @ self.weights), 1e-300))


class Assessor(Protocol):
    """An estimator that a verdict may rest on."""

    @property
    def method(self) -> str: ...

    def assess(self, policy: Policy, episodes: Array, usable: Array) -> Assessment:
        """Estimate on the flagged episodes. The policy did not learn from the `usable` ones."""

    @property
    def behaviour(self) -> Assessment:
        """The logging policy's estimate, to pair with another's."""

    def extra_standard_error_of(self, weights: Array) -> float:
        """Return the error that the terms' scatter does not show, for steps with these weights."""


def variance_shortfall(weights: Array, errors: Array) -> float:
    """Return what raises a robust standard error to the conventional one, if that is larger.

    A few weighty steps may happen to miss a rare outcome. Taking the larger of the two errors
    (Angrist and Pischke, 2009, section 8.1) gives them the variance that all steps show.
    """
    unit = np.abs(errors).max() or 1.0
    squares = (errors / unit) ** 2
    return float(unit * max(weights**2 @ (squares.mean() - squares), 0) ** 0.5)
