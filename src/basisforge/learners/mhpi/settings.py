"""MHPI's options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from basisforge.foundation.settings import Count, NonNegative, Positive, Probability, Whole
from basisforge.learners.base import Learner
from basisforge.policy.learned import LearnedPolicy
from basisforge.solvers.recipes import Solver


class MHPISettings(Learner):
    name: ClassVar[str] = "mhpi"
    adjusts: ClassVar[bool] = True
    size_option: ClassVar[str] = "max_rules"
    paper: ClassVar[Mapping[str, Any]] = {
        "solver": "lspi",
        "iterations": 5,
        "smoothing": 0,
        "short_discount": None,
        "thresholds": False,
        "max_rules": 40,
        "poisson": 0.01,
        "eta": 1,
        "informed": 0,
        "proposals": 1000,
        "chains": 1,
        "burn_in": 0,
        "rollouts": 1,
        "rollout_horizon": 10**9,
        "starts": "reset",
        "choose": "posterior",
    }

    solver: Solver | None = None  # type: ignore[assignment]
    """`fitted-q` or `lspi`. By default the chain moves between them."""
    iterations: Count | None = None
    """The solver's limit. By default 5 for LSPI, and for fitted Q it follows the discount."""
    smoothing: NonNegative | None = None
    """The penalty on steps between neighbouring buckets. By default the chain tries a few."""
    short_discount: Probability | None = 0.85
    """A smaller discount that the chain may solve with, which steadies values on little data."""
    buckets: Count | None = None
    """Buckets for each number without cut points of its own: 10, or fewer in a wide table."""
    thresholds: bool = True
    """Whether rules may use `x < c` and `x >= c` as well as single buckets."""
    max_rules: Annotated[Whole, Field(le=200)] = 12
    """The most extended features. The prior needs this cap to be proper."""
    max_depth: Count = 4
    """The deepest nesting of rules."""
    poisson: Positive | None = None
    """λ of the prior on depth. By default the prior expects about two rules."""
    eta: Positive | None = None
    """η of the likelihood exp(η V): by default 30 over the spread of returns."""
    informed: Annotated[float, Field(ge=0, lt=1)] = 0.5
    """The share of additions drawn where the TD error is large, not uniformly."""
    proposals: Count = 500
    """Steps of each chain. On a log the default is 150."""
    chains: Count = 2
    """Independent chains, which share their evaluations."""
    burn_in: Whole | None = None
    """Steps at the start of each chain that do not count as samples. By default a tenth."""
    rollouts: Count | None = None
    """Episodes behind each score. By default 10, or 4 in a Python simulator."""
    rollout_horizon: Count | None = None
    """Their greatest length. By default twice the longest sampled episode, and at least 300."""
    starts: Literal["reset", "mixed", "sampled"] | None = None
    """Where they start: as the simulator resets, in sampled states, or half each (the default,
    where the simulator's state can be set)."""
    choose: Literal["validation", "posterior", "score"] = "validation"
    """The smallest finalist that does as well as any on fresh episodes, the most probable sample
    (the paper's equation 1), or the sample with the best score."""
    finalists: Count | None = None
    """How many representations go to validation. By default 60 in a compiled simulator, else 20."""
    validation: Count | None = None
    """Validation episodes. By default 100, or 30 for a Python simulator."""
    checkpoint: Annotated[Path | None, Field(exclude=True)] = None
    """A file to save progress in and to resume from. The workflow sets this itself."""
    checkpoint_seconds: NonNegative = 30
    """The time between saves."""

    @model_validator(mode="after")
    def _leave_samples(self) -> Self:
        if "proposals" in self.model_fields_set or not self.preset:
            if (self.burn_in or 0) >= self.proposals:
                raise ValueError(
                    f"`burn_in` must be less than `proposals`, which is {self.proposals}"
                )
        return self

    def for_less_data(self, policy: LearnedPolicy) -> Self:
        return self.model_copy(update={"checkpoint": None})

    def for_round(self, steps: int) -> Self:
        own = self.checkpoint and self.checkpoint.with_stem(f"{self.checkpoint.stem}-{steps}")
        return self.model_copy(update={"checkpoint": own})
