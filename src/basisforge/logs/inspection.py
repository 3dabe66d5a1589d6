"""How a log was understood, and what in it deserves a second look."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.logs.options import names_an_identifier
from basisforge.transitions.data import Transitions
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Column

_FEW = 20


class _Tally(NamedTuple):
    """What is counted in every part of a streamed log. The rest is told from its sample."""

    lengths: Array
    actions: Array
    missing: Array
    people: Array
    terminated: int
    truncated: int
    rewards: float

    @classmethod
    def of(cls, part: Transitions) -> "_Tally":
        gaps = np.zeros((1, 0)) if part.schema.image else np.isnan(part.observations[:])[part.state]
        return cls(
            np.bincount(part.episode),
            np.bincount(part.actions, minlength=len(part.schema.actions)),
            gaps.sum(axis=0),
            np.unique([] if part.person is None else part.person),
            int(part.terminated.sum()),
            int(part.truncated.sum()),
            float(part.rewards.sum()),
        )


def describe(transitions: Transitions) -> dict[str, Any]:
    data, schema = transitions, transitions.schema
    origin = data.log or LogOrigin()
    tallies = [_Tally.of(part) for part in data.parts()]
    lengths = np.concatenate([each.lengths for each in tallies])
    counts = np.sum([each.actions for each in tallies], axis=0)
    missing = np.sum([each.missing for each in tallies], axis=0).tolist()
    people = np.concatenate([each.people for each in tallies])
    columns = [(c, data.observations[:][:, i]) for i, c in enumerate(schema.columns)]
    notes = [*origin.doubts, *origin.notes, *_episode_notes(data, tallies[0].lengths)]
    notes += [
        note
        for column, values in columns
        for note in _column_notes(data, column, values[data.state])
    ]
    if rare := [repr(a) for a, count in zip(schema.actions, counts, strict=True) if count < _FEW]:
        notes.append(f"Fewer than {_FEW} rows have the action {', '.join(rare)}.")
    return {
        "transitions": data.total_steps,
        "unused_rows": dict(origin.unused_rows),
        "episodes": len(lengths),
        "people": len(np.unique(people)) or None,
        "terminated": sum(each.terminated for each in tallies),
        "truncated": sum(each.truncated for each in tallies),
        "episode_length": {
            "min": int(lengths.min()),
            "median": float(np.median(lengths)),
            "max": int(lengths.max()),
        },
        "actions": list(schema.actions),
        "action_counts": counts.tolist(),
        "reward_sum": sum(each.rewards for each in tallies),
        "observation": [
            _column_facts(data, *each, gaps) for each, gaps in zip(columns, missing, strict=True)
        ],
        "image": list(schema.image) or None,
        "columns": dict(origin.columns),
        "options": dict(origin.options),
        "notes": notes,
    }


def _column_facts(data: Transitions, column: Column, values: Array, missing: int) -> dict[str, Any]:
    seen = values[np.r_[data.state, data.next_state[~data.terminated]]]
    facts = {"name": column.name, "kind": column.kind, "missing": missing}
    if column.kind != "number":
        return facts | {"labels": list(column.labels)}
    changes = (values[data.next_state] - values[data.state])[~data.terminated]
    for name, measure, among in (
        ("min", np.min, seen),
        ("max", np.max, seen),
        ("mean_change", np.mean, changes),
    ):
        present = among[~np.isnan(among)]
        facts[name] = float(measure(present)) if len(present) else None
    return facts


def _episode_notes(data: Transitions, lengths: Array) -> Iterator[str]:
    ended = lengths[data.episode[data.terminated]]
    longest = int(lengths.max())
    at_limit, near = (ended == longest).sum(), (ended == longest - 1).sum()
    if longest >= 10 and at_limit >= max(3, 0.1 * data.episodes, 3 * near):
        yield (
            f"{at_limit / data.episodes:.0%} of the episodes terminate at exactly {longest:,} "
            "steps, the longest length. That looks like a time limit. If it is one, flag those "
            "rows as truncated."
        )
    if data.has_one_return:
        yield "The reward never varies, and no episode ends early, so no policy can be better."


def _column_notes(data: Transitions, column: Column, values: Array) -> Iterator[str]:
    present = ~np.isnan(values)
    distinct = len(np.unique(values[present]))
    if distinct <= 1:
        yield f"{column.name!r} has only one value."
        return
    constant = np.array_equal(values, values[data.first_steps][data.episode], equal_nan=True)
    counted = (
        column.whole
        and distinct >= _FEW
        and (distinct == len(data) or (constant and distinct == data.episodes))
    )
    if counted or names_an_identifier(column.name):
        yield f"{column.name!r} looks like an identifier. If it is one, use `--ignore`."
    if distinct == 2 == len(data.schema.actions) and present.all() and len(data) >= _FEW:
        if np.mean((values == values[0]) == (data.actions == data.actions[0])) == 1:
            yield (
                f"{column.name!r} and the action always go together. If it only recodes the "
                "action, use `--ignore`. If it decided the action, the log shows no other way."
            )
