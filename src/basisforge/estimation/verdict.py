"""Whether a policy beats the log's own, in a word and in a sentence."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from basisforge.estimation.holdout import LEAST_EPISODES
from basisforge.foundation.intervals import Interval


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["better", "worse", "cannot_tell"]
    reason: str
    estimate: Interval | None = None
    logged: Interval | None = None
    evidence: dict[str, Any] = field(default_factory=dict)

    gamma: float | None = None
    simulated: dict[str, Interval] = field(default_factory=dict)

    def metrics(self) -> dict[str, float]:
        if self.estimate is None or self.logged is None:
            return {}
        ends = dict(zip(("value", "value_low", "value_high"), self.estimate, strict=True))
        return ends | {"logged_value": self.logged.value, "better": float(self.verdict == "better")}

    def to_json(self) -> dict[str, Any]:
        ends = {"estimate": self.estimate, "logged": self.logged}
        return (
            vars(self)
            | {name: each and each._asdict() for name, each in ends.items()}
            | {"simulated": {k: v._asdict() for k, v in self.simulated.items()}}
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Verdict":
        ends: Any = {
            name: stored[name] and Interval(**stored[name]) for name in ("estimate", "logged")
        }
        return cls(**stored | ends | {"simulated": {}})


def too_few_episodes() -> Verdict:
    reason = (
        f"The log has too few episodes to set {LEAST_EPISODES} aside, so the policy was not judged."
    )
    return Verdict("cannot_tell", reason)


def compare(estimate: Interval, logged: Interval, basis: str, evidence: dict[str, Any]) -> Verdict:
    """Return the verdict from the interval of the difference."""
    gain = estimate.value - logged.value
    rounding = 1e-6 * max(abs(estimate.value), abs(logged.value))
    below = np.hypot(estimate.value - estimate.low, logged.high - logged.value) + rounding
    above = np.hypot(estimate.high - estimate.value, logged.value - logged.low) + rounding
    facts = (
        f"On {basis}, the policy is worth {_spelled(estimate)}, against {_spelled(logged)} for the "
        "logged decisions"
    )
    if gain > below or -gain > above:
        verdict: Any = "better" if gain > 0 else "worse"
        return Verdict(
            verdict, f"{facts}: a gap too large to be chance.", estimate, logged, evidence
        )
    why = "too close to call with this much data"
    if evidence.get("unsupported_share", 0) > 0.1:
        why = "the policy often does what the log almost never tried"
    return Verdict("cannot_tell", f"{facts}: {why}.", estimate, logged, evidence)


def _spelled(interval: Interval) -> str:
    value, low, high = (
        f"{end:,.0f}" if abs(end) >= 1000 else f"{end + 0.0:.3g}" for end in interval
    )
    return f"{value} ({low} to {high})"
