"""How much to collect, and how."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from basisforge.foundation.settings import AnyPolicy, Count, Probability, Settings

MAX_SAMPLES = 100_000_000


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, int) else given


Sizes = Annotated[
    list[Annotated[Count, Field(le=MAX_SAMPLES)]], Field(min_length=1), BeforeValidator(_listed)
]


class Samples(Settings):
    """What is not set here comes from the domain, and follows its paper."""

    steps: Sizes | None = None
    """Sample sizes in steps. Each is collected and learned from separately."""
    episodes: Sizes | None = None
    """Sample sizes in episodes, in place of `steps`."""
    collector: Literal["random", "sarsa", "explore"] = "random"
    """Uniformly random legal actions, the MHPI paper's SARSA on the primitives, or an explorer that
    goes where it has not been and then toward reward, which is the default for Gymnasium."""
    policy: AnyPolicy = None
    """A policy to follow, in place of a collector: its file, a card, or `module:function`."""
    epsilon: Probability = 0
    """The share of random actions among those of that `policy`."""
    until_goal: bool = False
    """Draw the whole sample again until one of its episodes terminates."""
    horizon: Count | None = None
    """Cut collected episodes off after this many steps, in place of the source's horizon."""

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if self.steps and self.episodes:
            raise ValueError("give `steps` or `episodes`, not both")
        if self.epsilon and self.policy is None:
            raise ValueError("`epsilon` needs a `policy` to follow")
        return self

    def for_source(self, defaults: Any) -> Self:
        """Return these settings over a source's, whose sizes give way to sizes in either unit."""
        sized = self.steps or self.episodes
        kept = {k: v for k, v in defaults.items() if not (sized and k in ("steps", "episodes"))}
        return self.over(kept if self.policy is None else kept | {"until_goal": False})

    @property
    def unit(self) -> str:
        return "episodes" if self.episodes else "steps"

    @property
    def sizes(self) -> list[int]:
        return sorted(set(self.episodes or self.steps or ()))
