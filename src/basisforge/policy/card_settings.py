"""The lines of `card.txt` that are no rules: what exists, and how the card's log was read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.settings import Count, Probability, checked, located
from basisforge.logs.options import MEANING, ROLES, SPELLING, LogOptions
from basisforge.policy.card_text import Setting, spelled
from basisforge.policy.learned import LearnedPolicy
from basisforge.transitions.digests import EpisodeDigests
from basisforge.transitions.names import find_name
from basisforge.transitions.origin import ADJUSTED, DATE, LogOrigin
from basisforge.transitions.schema import Column, Label, Schema
from basisforge.transitions.sketch import EpisodeSketch

_TAKEN_FOR = {f"{role} column": role for role in ROLES} | {"adjust": ADJUSTED, "date column": DATE}
_OPTIONS = (*MEANING, *SPELLING, "ignore", "observations")
_LISTS = ("bands", "trust", "missing", "ignore", "observations")
_STEPS = {"first step": "first_step", "step interval": "stride"}
_OWN = (
    "actions",
    "action names",
    "action axes",
    "columns",
    "true or false",
    "gamma",
    "learned from",
)
_VALUES = r"\[(-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?(, ?(?!\])|(?=\])))+\]"
_HOW_READ = "# What exists, and how the log was read. Any other table is read the same way."
_LEARNED = """\
# This code keeps the card from being judged by the rows that it learned from, which flatter it."""


class CardSettings(NamedTuple):
    """Each is None, or empty, where the card does not say."""

    actions: tuple[Label, ...] | None
    action_names: tuple[str, ...]
    axes: int
    columns: tuple[Column, ...] | None
    labels: dict[str, tuple[Label, ...]]
    gamma: float | None
    log: LogOrigin | None
    learned_from: EpisodeSketch | None


def setting_lines(policy: LearnedPolicy) -> Iterator[str]:
    yield _HOW_READ
    yield from (f"{name}: {_listed(values)}".rstrip() for name, values in _settings(policy))
    if sketch := sketch_of(policy):
        yield from (_LEARNED, f"learned from: {sketch}")


def sketch_of(policy: LearnedPolicy) -> EpisodeSketch | None:
    record = policy.learned_from
    if isinstance(record, EpisodeDigests):
        return EpisodeSketch.of(record)
    return record if isinstance(record, EpisodeSketch) else None


def _settings(policy: LearnedPolicy) -> Iterator[tuple[str, Any]]:
    schema, log = policy.schema, policy.log or LogOrigin()
    yield from (("actions", schema.actions), ("columns", [c.name for c in schema.columns]))
    for column in schema.columns:
        if column.kind == "category":
            yield f"labels of {spelled(column.name)}", column.labels
    others: dict[str, Any] = {"action names": schema.action_names}
    others["action axes"] = schema.axes or None
    others["true or false"] = [c.name for c in schema.columns if c.kind == "boolean"]
    for name, role in _TAKEN_FOR.items():
        others[name] = [column for column, taken in log.columns.items() if taken == role]
    others |= {name: log.options.get(name) for name in _OPTIONS}
    others |= {name: getattr(log, field) for name, field in _STEPS.items()}
    yield from ((name, each) for name, each in others.items() if each not in (None, [], (), {}))
    yield "gamma", policy.gamma


def _listed(values: Any) -> str:
    if isinstance(values, Mapping):
        return ", ".join(f"{spelled(name)} = {spelled(value)}" for name, value in values.items())
    return ", ".join(map(spelled, values if isinstance(values, list | tuple) else [values]))


def read_settings(lines: Mapping[int, Setting]) -> CardSettings:
    given: dict[str, Any] = {}
    labels: dict[str, tuple[Label, ...]] = {}
    for number, line in lines.items():
        with located(f"line {number}"):
            known = [*_OWN, *_TAKEN_FOR, *_OPTIONS, *_STEPS, "labels of"]
            if (name := find_name(line.name, known)) is None:
                raise InputError(
                    f"expected `if`, `otherwise` or a setting, and found {line.name[:60]!r}. "
                    + choices(line.name, ["if", "otherwise", *known])
                )
            if name in given or line.column in labels:
                raise InputError(f"`{name}` is given twice")
            if line.column is not None:
                labels[line.column] = tuple(line.values)
            else:
                given[name] = _value(name, line.values)
    actions = given.get("actions")
    return CardSettings(
        actions and tuple(actions),
        tuple(given.get("action names", ())),
        given.get("action axes", 0),
        _columns(given, labels),
        labels,
        given.get("gamma"),
        _origin(given),
        given.get("learned from"),
    )


def _value(name: str, values: Any) -> Any:
    if name in _OPTIONS:
        several = name in _LISTS or name == "costs" or isinstance(values, dict) or len(values) != 1
        return getattr(LogOptions(**{name: values if several else values[0]}), name)
    if isinstance(values, dict) or not (values or name == "columns"):
        raise InputError(f"`{name}` takes one or more values, with commas between them")
    if name == "actions":
        return values
    if name == "learned from":
        return EpisodeSketch.from_text(str(values[0]))
    if kind := {"gamma": Probability, "action axes": Count, **dict.fromkeys(_STEPS, float)}.get(
        name
    ):
        return checked(name, values[0] if len(values) == 1 else values, kind)
    return list(map(str, values))


def _columns(
    given: Mapping[str, Any], labels: Mapping[str, tuple[Label, ...]]
) -> tuple[Column, ...] | None:
    if (names := given.get("columns")) is None:
        return None
    columns = {name: Column(name) for name in names}
    for name in (*labels, *given.get("true or false", ())):
        if (found := find_name(name, columns)) is None:
            raise InputError(f"{name!r} is not among the card's `columns`. {choices(name, names)}")
        kind: Any = ("category", labels[name]) if name in labels else ("boolean", (False, True))
        columns[found] = Column(found, *kind)
    for name in filter(lambda name: find_name(name, columns), given.get("ignore", ())):
        raise InputError(f"{name!r} is among the card's `columns`, so take it out of `ignore`")
    return tuple(columns.values())


def _origin(given: Mapping[str, Any]) -> LogOrigin | None:
    options = {name: given[name] for name in _OPTIONS if name in given}
    taken = {column: role for name, role in _TAKEN_FOR.items() for column in given.get(name, ())}
    steps = {field: given[name] for name, field in _STEPS.items() if name in given}
    if not (options or taken or steps):
        return None
    observed: Sequence[str] = given.get("columns", ())
    return LogOrigin(None, options, taken | dict.fromkeys(observed, "observation"), **steps)


def listed_schema(settings: CardSettings, own: Schema) -> Schema:
    """Return the schema that a card lists, with its rules' `own` for whatever it does not."""
    columns = settings.columns
    if columns is None:
        found = {
            find_name(name, [c.name for c in own.columns]): x for name, x in settings.labels.items()
        }
        columns = tuple(
            Column(c.name, "category", found[c.name]) if c.name in found else c for c in own.columns
        )
    actions = settings.actions or own.actions
    if settings.axes > 1 and not all(re.fullmatch(_VALUES, str(label)) for label in actions):
        raise InputError('with several `action axes`, each action lists its values, as in "[0, 1]"')
    return Schema(columns, actions, settings.action_names, axes=settings.axes)
