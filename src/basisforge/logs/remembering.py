"""Reading a new log or table as a policy's own log was read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from basisforge.foundation.errors import InputError
from basisforge.logs.options import MEANING, SPELLING, LogOptions, RememberedOptions
from basisforge.logs.reading import is_already_read, is_table, read_log
from basisforge.transitions.data import Transitions
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.recoding import action_costs
from basisforge.transitions.schema import Column

T = TypeVar("T")


def as_remembered(
    read: Callable[[RememberedOptions], T], origin: LogOrigin | None, given: Mapping[str, Any]
) -> T:
    """Read with the options given, over those that a policy remembers.

    Another file may be saved another way. So the earlier decimal mark, encoding and the like apply
    only if this one cannot be read without them.
    """
    origin, given = origin or LogOrigin(), LogOptions(**given).given()
    meaning, spelling = (
        {name: origin.options[name] for name in names if name in origin.options}
        for names in (MEANING, SPELLING)
    )
    try:
        return read(RememberedOptions(origin=origin, **meaning | given))
    except InputError as first:
        if not spelling:
            raise
        try:
            return read(RememberedOptions(origin=origin, **spelling | meaning | given))
        except InputError:
            raise first from None


def _with_remembered(data: Transitions, origin: LogOrigin | None) -> Transitions:
    """Apply a policy's costs and missing codes to a log that was read without any."""
    if origin is None or data.log is None:
        return data
    names = {"costs", "missing"} & origin.options.keys() - data.log.options.keys()
    further = {name: origin.options[name] for name in sorted(names)}
    costs = action_costs(further.get("costs", {}), data.schema.actions)
    numbers = [column.kind == "number" for column in data.schema.columns]

    def changed(part: Transitions) -> Transitions:
        seen = part.observations
        if "missing" in further and numbers:
            seen = np.where(np.isin(seen[:], further["missing"]) & numbers, np.nan, seen[:])
        return replace(part, observations=seen, rewards=part.rewards - costs[part.actions])

    log = replace(data.log, options={**data.log.options, **further})
    return replace(data.mapped(changed), log=log) if further else data


def read_log_like(
    source: Any,
    origin: LogOrigin | None,
    columns: Sequence[Column],
    only: bool,
    given: Mapping[str, Any],
) -> Transitions:
    """Read a log in which these columns hold what they held before, and with `only` no others."""
    if is_already_read(source):
        return _with_remembered(read_log(source, LogOptions(**given), stream=True), origin)
    if not is_table(source):
        return as_remembered(lambda each: read_log(source, each), origin, given)
    options = LogOptions(**given)
    labelled = [column.name for column in columns if column.kind == "category"]
    known: dict[str, Any] = {"categorical": [*labelled, *options.categorical]}
    if from_policy := only and not options.observations:
        known["observations"] = [column.name for column in columns]

    def read(each: RememberedOptions) -> Transitions:
        return read_log(source, each.model_copy(update={"from_policy": from_policy}), True)

    return as_remembered(read, origin, options.given() | known)
