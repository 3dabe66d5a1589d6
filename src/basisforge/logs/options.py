"""What a user can say about a log."""

import codecs
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, field_validator

from basisforge.foundation.errors import choices
from basisforge.foundation.settings import Count, Settings
from basisforge.transitions.data import MIN_EPISODES
from basisforge.transitions.names import name_key
from basisforge.transitions.origin import LogOrigin

MAX_COLUMNS, MAX_CATEGORIES, MAX_ACTIONS = 10_000, 10_000, 500
COMMON_LABELS = 300

# Each role, with the column names that take it by default.
ROLES = {
    "action": ("action",),
    "reward": ("reward",),
    "episode": ("episode", "episode_id"),
    "step": ("step", "timestep", "t"),
    "terminated": ("terminated", "terminal", "done"),
    "truncated": ("truncated", "timeout"),
    "action_probability": ("action_probability", "propensity"),
    "legal_actions": ("legal_actions",),
}


class LogOptions(Settings):
    """On the command line each is an option of the same name, such as `--ends terminated`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    columns: dict[str, str] = {}  # noqa: RUF012
    """The column for a role, such as `action: dose`, where its name is not the default one."""
    observations: list[str] | None = None
    """The only columns that a policy may use, in this order. By default all without a role."""
    ignore: list[str] = []  # noqa: RUF012
    """Columns to leave out."""
    categorical: list[str] = []  # noqa: RUF012
    """Columns to take as labels even though they hold numbers."""
    cuts: dict[str, Annotated[list[float], AfterValidator(lambda c: sorted(set(c)))]] = {}  # noqa: RUF012
    """Your own cut points for a column of numbers."""
    ends: Literal["terminated", "truncated"] | None = None
    """How an episode ended where no flag says so."""
    gaps: Literal["break", "ignore"] = "break"
    """Whether a jump in a regular `step` column means that rows are missing."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers leave it open."""
    date_format: str | None = None
    """How `step` spells a time, such as `%d/%m/%Y`, where the dates leave it open."""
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

    def passed_over(self) -> list[str]:
        """Return the columns to leave out if they are there."""
        return []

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

    def role_names(self, role: str) -> tuple[str, ...]:
        former = None if role in self.columns else self.origin.column_for(role)
        return (*([former] if former else []), *super().role_names(role))

    def passed_over(self) -> list[str]:
        return list(self.origin.options.get("ignore", ()))


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def names_an_identifier(name: str) -> bool:
    return bool(re.search(r"(^|[\s_-])(id|Id|ID)$|[a-z]I[dD]$", name))
