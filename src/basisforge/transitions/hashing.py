"""Hashes of episodes, which no library's upgrade can change."""

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack
from basisforge.transitions.recoding import Recoding, action_costs, label_places
from basisforge.transitions.schema import Schema

_MOST_COLUMNS, _MOST_BITS = 24, 4  # of a rough hash; and for each of its columns
_SPAN = 2.0  # standard deviations on either side of the mean, which its bins cover
_OFFSET = 0.382  # of a bin, so that no edge falls on a round number


def observation_hashes(data: Transitions, schema: Schema, outcomes: bool = False) -> Array:
    """Return a hash of each episode up to each step, as a policy with this schema sees it.

    Format version 2 took the `outcomes` in too: the actions and the rewards.
    """
    seen = Recoding(data.schema, schema)(data.observations)
    if isinstance(seen, FrameStack):
        rows = _combined(_combined(seen.frames)[seen.index])
    else:
        rows = _combined(_bits(seen))
    if not outcomes:
        return _running(data, rows[data.state])
    costs = data.log.options.get("costs", {}) if data.log else {}
    paid = data.rewards + action_costs(costs, data.schema.actions)[data.actions]
    return _running(data, rows[data.state], _actions(data, schema), _bits(paid))


def action_hashes(data: Transitions, schema: Schema) -> Array:
    """Return a hash of each episode's actions."""
    return _running(data, _actions(data, schema))[data.last_steps]


def rough_hashes(data: Transitions, schema: Schema, episodes: int) -> Array:
    """Return a hash of each episode's actions and start, which rounding and units seldom change.

    Its bins are about as fine as it takes to tell so many episodes apart.
    """
    if schema.image or not schema.width:
        return action_hashes(data, schema)
    starts = data.observations[:][data.state[data.first_steps]]
    cells = Recoding(data.schema, schema)(starts)[:][:, :_MOST_COLUMNS].copy()
    bits = min(np.ceil(np.log2(8 * episodes) / cells.shape[1]), _MOST_BITS)
    for column, values in zip(schema.columns, cells.T, strict=False):
        present = values[~np.isnan(values)]
        if column.kind == "number" and len(present):
            unit = np.abs(present).max() or 1
            scores = (values / unit - np.mean(present / unit)) / (np.std(present / unit) or 1)
            values[:] = np.floor(scores.clip(-_SPAN, _SPAN) * 2**bits / (2 * _SPAN) + _OFFSET)
    return _mixed(_combined(_bits(cells)) + action_hashes(data, schema))


def in_order(hashes: Array) -> int:
    """Return one hash of several, which depends on their order."""
    return int(_combined(hashes[None])[0])


def _actions(data: Transitions, schema: Schema) -> Array:
    return label_places(data.schema.actions, schema.actions)[data.actions]


def _running(data: Transitions, *parts: Array) -> Array:
    steps = _combined(np.column_stack([part.astype(np.uint64) for part in (*parts, data.times)]))
    totals = steps.cumsum()
    return _mixed(totals - (totals - steps)[data.first_steps][data.episode])


def _bits(values: Array) -> Array:
    """Single precision is what survives being saved in another format."""
    with np.errstate(over="ignore"):
        return np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32).view(np.uint32)


def _combined(rows: Array) -> Array:
    factors = _mixed(np.arange(1, rows.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    return _mixed(np.einsum("ij,j->i", rows, factors, dtype=np.uint64))


def _mixed(bits: Array) -> Array:
    """SplitMix64's mixing function."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
