"""The config file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, field_validator

from basisforge.foundation.settings import Count, Probability, Settings, Whole, lowered
from basisforge.simulation.samples import Samples

Options = Annotated[dict[str, Any], AfterValidator(lowered)]


class OwnPolicy(Settings):
    """A method that is tested and judged like the others, and not learned."""

    policy: str
    """A policy file, a card, or `module:function` for a function of one observation."""
    gamma: Probability | None = None
    """The discount. By default it is the policy's own, or the domain's, or else 0.99."""


class Experiment(Settings):
    """All of its methods see the same transitions and the same test episodes."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    source: Options
    """`{domain: NAME}`, `{gymnasium: ID}` or `{log: PATH}`, with its options beside it."""
    samples: Samples | None = None
    """How much to collect. Optional for a simulator, and not for a log."""
    methods: Annotated[dict[str, Options], Field(min_length=1)]
    """A label of your choice for each method, with its `learner` and that learner's options, or
    with your own `policy`. A list of values for an option makes a sweep."""
    against: str | None = None
    """The label of one method. Each of the others is also compared with it, episode by episode."""
    runs: Annotated[Count, Field(le=100_000)] = 1
    """Independent repeats."""
    batch: Count = 10
    """Runs in each job. It changes no result."""
    test_episodes: Annotated[Count, Field(le=10_000_000)] = 100
    """Episodes behind each metric."""
    model_errors: bool = False
    """Also report the reward, feature and Bellman errors, on a second sample from the simulator."""


class Figures(Settings):
    formats: list[Literal["pdf", "svg"]] = ["pdf"]  # noqa: RUF012
    """Formats to save besides PNG."""
    dpi: Annotated[int, Field(ge=30, le=600)] = 130
    """The resolution of the PNG files."""


class Config(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    output: Path = Path("results")
    """The folder for all results."""
    seed: Whole = 0
    """Every random stream derives from this, by name."""
    experiments: Annotated[dict[str, Experiment], Field(min_length=1)]
    """A name of your choice for each experiment, with its settings."""
    figures: Figures = Figures()
    """How figures are saved."""

    @field_validator("output")
    @classmethod
    def _usable_in_rules(cls, output: Path) -> Path:
        if set(str(output)) & set("{}"):
            raise ValueError("Snakemake takes braces for wildcards: choose a folder without them")
        return output
