"""Recognising the episodes that a policy learned from, without keeping them.

A full hash of a short episode could be reversed by trying every row. So each episode leaves only
its length and a short code, which about one in 64 of all possible episodes matches by chance: a
Bloom filter with one hash function.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.grouping import distinct_rows
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack
from basisforge.transitions.recoding import Recoding, action_costs, label_places
from basisforge.transitions.schema import Schema

_CODES_AN_EPISODE = 64
_SURPRISE = 0.001  # how improbable it must be that the matches are all chance


class EpisodeDigests(NamedTuple):
    """An entry for each episode, sorted, so that their order says nothing."""

    lengths: Array  # negative where the episode was cut short, and so may have gone on since
    codes: Array
    repeated: float  # the share of episodes that equal an earlier one

    @classmethod
    def of(cls, data: Transitions) -> "EpisodeDigests":
        ends = [_whole_episodes(part, data.schema) for part in data.parts()]
        lengths, hashes = map(np.concatenate, zip(*ends, strict=True))
        sizes, place, counts = np.unique(lengths, return_inverse=True, return_counts=True)
        codes = (hashes % _code_count(sizes, counts)[place]).astype(np.int64)
        order = np.lexsort((codes, lengths))
        return cls(lengths[order], codes[order], 1 - len(np.unique(hashes)) / len(hashes))

    def seen(self, data: Transitions, schema: Schema) -> Array:
        """Flag the episodes of a log that are among these, or that go on from one that is."""
        episodes, lengths, codes, hashes = self._candidates(data, schema)
        both = np.append(self.lengths, lengths), np.append(self.codes, codes)
        first, keys = distinct_rows(*both)
        stored = np.bincount(keys[: len(self.codes)], minlength=len(first))
        keys, copies = keys[len(self.codes) :], distinct_rows(lengths, hashes)[1]
        seen, found = np.zeros(data.episodes, bool), np.zeros_like(stored)
        _match(episodes, keys, copies, stored, np.zeros_like(copies), found, seen)
        whole = (stored <= found).all()
        return seen & (whole or not self._chance_explains(stored, found, data.episodes))

    def _candidates(self, data: Transitions, schema: Schema) -> tuple[Array, Array, Array, Array]:
        """Return each episode, and each beginning of one, whose length is a stored one."""
        sizes, counts = np.unique(self.lengths, return_counts=True)
        reached = data.times + 1
        lengths = np.concatenate([reached * data.terminated, -reached])
        kept = np.flatnonzero(np.isin(lengths, sizes))
        steps, lengths = kept % len(data), lengths[kept]
        hashes = _running_hashes(data, schema)[steps]
        codes = hashes % _code_count(sizes, counts)[sizes.searchsorted(lengths)]
        return data.episode[steps], lengths, codes.astype(np.int64), hashes

    def _chance_explains(self, stored: Array, found: Array, episodes: int) -> bool:
        """Say whether a separate log would match as often, as one of a small game would.

        To leave out its matches would be to leave out the commonest episodes, and bias the rest.
        """
        if self.repeated < 1 / _CODES_AN_EPISODE:
            return False
        matched = np.sum((stored == 1) & (found > 0))
        # Good and Turing's estimate of the chance of matching a code that was stored only once.
        chance = 2 * (1 + np.sum(stored == 2)) / len(self.codes)
        return bool(matched == 0 or pdtrc(matched - 1, episodes * chance) > _SURPRISE)


@kernel
def _match(
    episodes: Array,
    keys: Array,
    copies: Array,
    stored: Array,
    taken: Array,
    found: Array,
    seen: Array,
) -> None:
    """A stored episode accounts for one copy of itself, and any further copy is new."""
    for i in range(len(episodes)):
        if not seen[episodes[i]] and taken[copies[i]] < stored[keys[i]]:
            seen[episodes[i]] = True
            taken[copies[i]] += 1
            found[keys[i]] += 1


def _code_count(lengths: Array, counts: Array) -> Array:
    """Longer episodes are harder to guess, and get more codes, so chance matches add up to few."""
    return np.minimum(_CODES_AN_EPISODE * counts * lengths.astype(float) ** 2, 2**62).astype("u8")


def _whole_episodes(data: Transitions, schema: Schema) -> tuple[Array, Array]:
    last = np.append(data.first_steps[1:], len(data)) - 1
    lengths = np.bincount(data.episode) * np.where(data.terminated[last], 1, -1)
    return lengths, _running_hashes(data, schema)[last]


def _running_hashes(data: Transitions, schema: Schema) -> Array:
    """Return a hash of each episode up to each step, as a policy with this schema sees it."""
    seen = Recoding(data.schema, schema)(data.observations)
    if isinstance(seen, FrameStack):
        rows = _combined(_combined(seen.frames)[seen.index])
    else:
        rows = _combined(_bits(seen))
    actions = label_places(data.schema.actions, schema.actions)[data.actions]
    parts = rows[data.state], actions, _bits(_before_costs(data)), data.times
    steps = _combined(np.column_stack([part.astype(np.uint64) for part in parts]))
    totals = steps.cumsum()
    return _mixed(totals - (totals - steps)[data.first_steps][data.episode])


def _before_costs(data: Transitions) -> Array:
    """An episode is the same one, whatever its actions are said to cost."""
    costs = data.log.options.get("costs", {}) if data.log else {}
    return data.rewards + action_costs(costs, data.schema.actions)[data.actions]


def _bits(values: Array) -> Array:
    """Single precision is what survives being saved in another format."""
    with np.errstate(over="ignore"):
        return np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32).view(np.uint32)


def _combined(rows: Array) -> Array:
    factors = _mixed(np.arange(1, rows.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    return _mixed(np.einsum("ij,j->i", rows, factors, dtype=np.uint64))


def _mixed(bits: Array) -> Array:
    """SplitMix64's mixing function, which no library's upgrade can change."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
