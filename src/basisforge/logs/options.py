"""What a user can say about a log."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, field_validator

from basisforge.foundation.errors import choices
from basisforge.foundation.settings import Count, Settings
from basisforge.transitions.data import MIN_EPISODES
from basisforge.transitions.names import name_key
from basisforge.transitions.origin import LogOrigin

MAX_COLUMNS, MAX_CATEGORIES, MAX_ACTIONS = 10_000, 10_000, 500
COMMON_LABELS, MAX_HISTORY = 300, 20

# Each role, with the column names that take it by default.
ROLES = {
    "action": ("action",),
    "reward": ("reward",),
    "episode": ("episode", "episode_id"),
    "step": ("step", "timestep", "t"),
    "terminated": ("terminated", "terminal", "done", "terminateds", "terminals", "dones"),
    "truncated": ("truncated", "timeout", "truncateds", "timeouts"),
    "action_probability": (
        "action_probability",
        "propensity",
        "propensity_score",
        "action_prob",
        "pscore",
    ),
    "legal_actions": ("legal_actions",),
    "person": (),
    "time": (),
}
# The options that a policy remembers: those that say what a log means, and how it is spelled.
MEANING = "ends gaps one_step history bands costs trust missing blank_reward blank_action".split()
SPELLING = "decimal date_format encoding sheet".split()
Edges = Annotated[list[float], AfterValidator(lambda edges: sorted(set(edges)))]


class LogOptions(Settings):
    """On the command line each is an option of the same name, such as `--ends terminated`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    columns: dict[str, str] = {}  # noqa: RUF012
    """The column for a role, such as `action: dose`, where its name is not the default one."""
    observations: list[str] | None = None
    """The only columns that a policy may use, in this order. By default all without a role."""
    ignore: list[str] = []  # noqa: RUF012
    """Columns to leave out."""
    adjust: list[str] = []  # noqa: RUF012
    """Columns from before the decision that the estimates use, and the policy does not."""
    categorical: list[str] = []  # noqa: RUF012
    """Columns to take as labels even though they hold numbers."""
    cuts: dict[str, Edges] = {}  # noqa: RUF012
    """Your own cut points for a column of numbers."""
    trust: list[str] = []  # noqa: RUF012
    """Columns to take as they are, though they seem to come after the decision or to be wrong."""
    one_step: bool = False
    """Each row is a decision of its own. An `episode` column then says whose it is."""
    history: Annotated[int, Field(ge=0, le=MAX_HISTORY)] = 0
    """Also observe the action, and each column that changes, so many steps back."""
    bands: Annotated[Edges, Field(min_length=1)] | Literal["auto"] | None = None
    """The edges of bands for an action that is an amount. `auto` takes rounded quantiles."""
    costs: dict[str, float] = {}  # noqa: RUF012
    """What each action costs, in the reward's unit. It is taken off the reward."""
    future: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The share of the episodes, the latest ones, that only judge and are not learned from."""
    by: str | None = None
    """A column within each group of which the gain is also given. It is always adjusted for."""
    missing: list[float] = []  # noqa: RUF012
    """Numbers that stand for a missing reward or observation, such as 9999."""
    blank_reward: Literal["zero", "skip"] | None = None
    """What a row without a reward means: that nothing was paid, or that it cannot be used."""
    blank_action: str | None = None
    """The action that an empty cell stands for, or `skip` to leave such rows out."""
    ends: Literal["terminated", "truncated"] | None = None
    """How an episode ended where no flag says so."""
    gaps: Literal["break", "ignore"] = "break"
    """Whether a jump in a regular `step` column means that rows are missing."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers leave it open."""
    date_format: str | None = None
    """How a column spells a time, such as `%d/%m/%Y`, where the dates leave it open."""
    encoding: str = "utf-8"
    """The text encoding of a CSV file."""
    sheet: str | None = None
    """The sheet of a workbook, where several hold a log."""
    min_episodes: Count = MIN_EPISODES
    """A policy stores no label, centre or table key that rests on fewer episodes than this, so
    that it gives nobody's row away. 1 lifts that, for games and simulations."""

    def role_names(self, role: str) -> tuple[str, ...]:
        """Return the names that a role's column may have."""
        return (self.columns[role],) if role in self.columns else ROLES[role]

    def formerly(self, column: str) -> str | None:
        """Return what a policy's own log took a column for."""
        return None

    def omits(self, column: str) -> bool:
        """Say whether the user's own list of observations has left a column out."""
        return self.observations is not None

    def passed_over(self) -> list[str]:
        """Return the columns to leave out if they are there."""
        return []

    @property
    def usual_decimal(self) -> str | None:
        """The mark to take where a table's own numbers leave it open."""
        return self.decimal

    def remembers(self, option: str) -> bool:
        """Say whether an option comes from another log, whose names this one need not have."""
        return False

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        for role in columns.keys() - ROLES.keys():
            raise ValueError(f"unknown role {role!r}. {choices(role, ROLES)}")
        names = list(map(name_key, columns.values()))
        for name in (name for name in columns.values() if names.count(name_key(name)) > 1):
            raise ValueError(f"the column {name!r} is given two roles")
        return columns

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(
                f"unknown encoding {encoding!r}: try utf-8, utf-16 or cp1252"
            ) from None


class RememberedOptions(LogOptions):
    """With what a policy remembers of its own log, which holds wherever the names occur again."""

    origin: LogOrigin = LogOrigin()
    from_policy: bool = False  # `observations` are the policy's columns, and not the user's list

    def role_names(self, role: str) -> tuple[str, ...]:
        former = None if role in self.columns else self.origin.column_for(role)
        return (*([former] if former else []), *super().role_names(role))

    def formerly(self, column: str) -> str | None:
        taken = {name_key(name): role for name, role in self.origin.columns.items()}
        return taken.get(name_key(column))

    def omits(self, column: str) -> bool:
        if self.from_policy:
            return self.origin.options.get("observations") is not None and (
                self.formerly(column) or "left out"
            ).startswith("left out")
        return super().omits(column)

    def passed_over(self) -> list[str]:
        return list(self.origin.options.get("ignore", ()))

    @property
    def usual_decimal(self) -> str | None:
        return self.decimal or self.origin.options.get("decimal")

    def remembers(self, option: str) -> bool:
        return self.origin.options.get(option) == getattr(self, option)


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def holds_parquet(path: Path) -> bool:
    """Say whether this is a folder of one table's parts, as Spark writes, and not Minari's."""
    minari = (path / "metadata.json").exists() or (path / "data" / "metadata.json").exists()
    return path.is_dir() and not minari and any(parquet_parts(path))


def parquet_parts(folder: Path) -> Iterator[Path]:
    """Yield a dataset's files. Those under a name such as `_temporary` are no part of it."""
    for path in folder.rglob("*"):
        names = path.relative_to(folder).parts
        hidden = any(name.startswith(("_", ".")) and "=" not in name for name in names)
        if path.suffix.lower() in (".parquet", ".pq", ".parq") and path.is_file() and not hidden:
            yield path


def names_an_identifier(name: str) -> bool:
    return bool(re.search(r"(^|[\s_-])(id|Id|ID)$|[a-z]I[dD]$", name))
