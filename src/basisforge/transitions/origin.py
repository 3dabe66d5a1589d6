"""How a log was read, which its transitions and the policies learned from them remember."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from basisforge.foundation.errors import InputError

ADJUSTED, DATE = "adjusted for, and hidden from the policy", "the decision's time, adjusted for"


@dataclass(frozen=True)
class LogOrigin:
    name: str | None = None  # of the file
    options: Mapping[str, Any] = field(default_factory=dict)  # those that the user gave
    columns: Mapping[str, str] = field(default_factory=dict)  # what each was taken for
    notes: Sequence[str] = field(default_factory=list)
    unused_rows: Mapping[str, int] = field(default_factory=dict)  # how many, for each reason
    doubts: Sequence[str] = field(default_factory=list)  # each would make a result wrong
    groups: Sequence[str] = field(default_factory=list)  # of the column that `by` names
    cluster: str | None = None  # the column each of whose groups was given one action
    # Where earlier values are observed: the step at which episodes begin, if they share one, and
    # the usual interval between steps, which is 0 if they come at irregular times.
    first_step: float | None = None
    stride: float | None = None

    @property
    def spelling(self) -> dict[str, Any]:
        """The options that say what a single cell means."""
        return {name: self.options[name] for name in ("missing", "decimal") if name in self.options}

    def check(self) -> None:
        """Refuse to learn from the log, or to judge by it, until each doubt is settled."""
        if self.doubts:
            raise InputError(f"{self.name or 'the table'}: " + "\n".join(self.doubts))

    def column_for(self, role: str) -> str | None:
        return next((name for name, taken in self.columns.items() if taken == role), None)

    @classmethod
    def from_format_1(cls, provenance: Mapping[str, Any]) -> "LogOrigin | None":
        """Format version 1 kept all this in a sample's provenance."""
        options = dict(provenance.get("source", {}))
        if "log" not in options:
            return None
        name = options.pop("log")
        return cls(name, options, provenance.get("columns", {}), provenance.get("notes", []))
