"""From a row for each decision to Transitions. Every reader ends here."""

from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Schema


class Decisions(NamedTuple):
    """Rows in episode order."""

    observations: Array  # (n, width)
    actions: Array
    rewards: Array
    terminated: Array
    usable: Array  # the outcome is known; any other row is at most a successor
    starts: Array  # the row begins an episode
    linked: Array  # the following row holds this row's next observation
    next_observations: Array | None = None
    probabilities: Array | None = None
    legal: Array | None = None
    next_legal: Array | None = None
    censored: Array | None = None  # its action and reward are known, but not what followed
    context: Array | None = None
    period: Array | None = None


def assemble(schema: Schema, rows: Decisions) -> Transitions:
    usable, following = rows.usable, rows.next_observations
    linked = rows.linked & usable & ~rows.terminated
    censored = np.zeros(len(usable), bool) if rows.censored is None else rows.censored & usable
    if not (usable & ~censored).any():
        raise InputError("no row has a successor or ends its episode, so there is no transition")
    # A step that no row follows gets a row of its own for its next observation.
    closing = usable & ~linked
    kept = usable | np.roll(linked, 1)
    source = np.repeat(np.arange(len(usable)), kept.astype(np.int8) + closing)
    place = np.cumsum(kept.astype(np.int8) + closing) - 1 - closing
    observations = rows.observations.take(source, axis=0)
    added = place[closing] + 1
    if following is not None:
        observations[added] = following[closing]
    legal = None if rows.legal is None else rows.legal[source]
    if legal is not None:
        legal[added] = True if rows.next_legal is None else rows.next_legal[closing]
        legal[place[censored] + 1] = legal[place[censored]]
    steps = slice(None) if usable.all() else usable
    last = np.diff(np.cumsum(rows.starts)[steps], append=-1) != 0
    terminated = rows.terminated[steps]
    return Transitions(
        schema=schema,
        observations=observations,
        state=place[steps],
        actions=rows.actions[steps].astype(np.int64),
        rewards=rows.rewards[steps].astype(np.float64),
        terminated=terminated,
        truncated=last & ~terminated,
        episode=np.cumsum(last) - last,
        probabilities=None if rows.probabilities is None else rows.probabilities[steps],
        legal=legal,
        censored=None if rows.censored is None else censored[steps],
        context=None if rows.context is None else rows.context[source],
        period=None if rows.period is None else rows.period[steps],
    )


def same_rows(one: Array, other: Array) -> Array:
    """Compare rows, with missing values equal to each other."""
    same = np.ones(len(one), bool)
    for left, right in zip(one.T, other.T, strict=True):
        same &= (left == right) | ((left != left) & (right != right))
    return same
