"""An experiment's results, as figures and tables take them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from basisforge.domains.simulator import Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import Interval, mean_interval
from basisforge.policy.learned import LearnedPolicy
from basisforge.transitions.data import Transitions

METRIC_NAMES = {
    "gain": "Gain over the log",
    "value": "Estimated value",
    "logged_value": "Logged value",
    "exact_return": "Exact return",
    "relative_value_error": "Relative value error",
    "action_error": "Action error",
    "return": "Return",
    "steps": "Steps",
    "success": "Success rate",
    "reward_error": "Reward error",
    "feature_error": "Feature error",
    "bellman_error": "Bellman error",
    "features": "Features",
    "size": "Size",
    "card_return": "Card's return",
    "card_size": "Card's size",
    "simulator_steps": "Steps spent",
    "seconds": "Seconds",
}
_SIGNED = ("gain", "value", "logged_value", "exact_return", "return", "card_return")


class Swept(NamedTuple):
    """A method's place in a sweep."""

    label: str  # as the config has it
    values: Mapping[str, Any]  # by option


@dataclass
class Method:
    label: str
    file_stem: str
    colour: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    against: Mapping[str, Any] | None = None  # the first run's verdict against another method
    scores: dict[str, dict[int, list[float]]] = field(default_factory=dict)  # by metric, then size
    policies: list[LearnedPolicy] = field(default_factory=list)  # learned, at the largest size
    swept: Swept | None = None
    troubles: list[str] = field(default_factory=list)  # of the runs that learned nothing
    curves: list[Array] = field(default_factory=list)  # each run's returns, as it collected
    by_size: list[Mapping[str, Any]] = field(default_factory=list)  # each run's cards and teacher

    def interval(self, metric: str, size: int) -> Interval:
        interval = mean_interval(self.scores[metric][size])
        if metric in _SIGNED:
            return interval
        return interval.clipped(0, 1 if metric == "success" else float("inf"))


class Results(NamedTuple):
    name: str
    source: Mapping[str, Any]
    unit: str
    domain: Simulator | None
    sample: Transitions  # of the first run, at the smallest size
    methods: list[Method]
    sizes: list[int]
    runs: int

    @property
    def metrics(self) -> list[str]:
        """The metrics to show, of those that every method has."""
        names = [name for name in METRIC_NAMES if all(name in m.scores for m in self.methods)]
        hidden = ["return", "steps", "success"] if "exact_return" in names else []
        if "card_size" in names and all(
            m.scores["card_size"] == m.scores["size"] for m in self.methods
        ):
            hidden += ["card_return", "card_size"]
        hidden += [] if any(method.curves for method in self.methods) else ["simulator_steps"]
        return [name for name in names if name not in hidden]
