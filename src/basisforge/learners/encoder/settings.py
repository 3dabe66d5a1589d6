"""The linear encoder's options."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from basisforge.foundation.settings import Count, NonNegative, Positive
from basisforge.learners.base import Learner

Size = Annotated[Count, Field(le=2000)]


class EncoderSettings(Learner):
    name: ClassVar[str] = "encoder"
    paper: ClassVar[Mapping[str, Any]] = {
        "solver": "lspi",
        "method": "alternate",
        "products": False,
        "shared": False,
        "validate_iterations": False,
    }

    k: Size | Annotated[list[Size], Field(min_length=1)] = [25, 50, 100, 200]  # noqa: RUF012
    """Features for each action, or a list to choose from on validation data."""
    rank: Size | None = None
    """Singular vectors kept in each block of A; by default k. Only past k do the targets matter."""
    shared: bool | None = None
    """One set of directions for all actions, whose weights also pool their data. It is the default
    unless `rank`, `method` or `updates` asks for the paper's encoder for each action."""
    method: Literal["closed-form", "alternate"] = "closed-form"
    """The reduced-rank solution, or Algorithm 2, which reaches the same residual."""
    alternations: Count = 100
    """Algorithm 2's limit on iterations."""
    residual: NonNegative = 1e-3
    """The relative residual at which Algorithm 2 stops."""
    encoder_ridge: NonNegative = 0.0
    """λ of the closed form."""
    updates: Count = 1
    """τ: how often the encoder is learned, each time for the latest greedy policy."""
    products: bool | None = None
    """Use a code for each part and their products. By default validation data decides."""
    objective: Literal["bellman", "pca", "random"] | None = None
    """Give k codes, 16 by default, to a small network. `bellman` trains them with it, and the
    others are its fixed baselines. By default `bellman` competes where images have a budget."""
    lift: Literal["none", "conjunctions", "kernel"] | None = None
    """What the codes are linear in: the observation, pairs of its lit pixels or labels too, or its
    similarities to others. By default the data decide."""
    ridge: Positive = 1.0
    """Added to the diagonal of the solver's summed system."""
    validate_iterations: bool = True
    """Keep the solver's iteration that does best on validation episodes, not its last."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.lift == "conjunctions" and not self.objective:
            raise ValueError("`lift: conjunctions` needs an `objective`")
        if self.shared and not self._is_plain:
            raise ValueError(
                "`rank`, `method` and `updates` are for an encoder that is not `shared`"
            )
        return self

    @property
    def shares_directions(self) -> bool:
        return self._is_plain if self.shared is None else self.shared

    @property
    def _is_plain(self) -> bool:
        return self.rank is None and self.method == "closed-form" and self.updates == 1
