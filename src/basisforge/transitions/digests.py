"""Recognising the episodes that a policy learned from, without keeping them.

A full hash of a short episode could be reversed by trying every row. So each episode leaves only
its length and a short code, which about one in 64 of all possible episodes matches by chance: a
Bloom filter with one hash function.
"""

import itertools
from collections.abc import Iterator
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
        ends = (_whole_episodes(part, data.schema) for part in data.parts())
        lengths, hashes = map(np.concatenate, zip(*ends, strict=True))
        repeated = np.count_nonzero(np.diff(np.sort(hashes)) == 0) / len(hashes)
        hashes = hashes[np.argsort(lengths, kind="stable")]
        lengths.sort()
        for _, own, count in _by_length(lengths):
            hashes[own] = np.sort(hashes[own] % count)
        narrow = lengths.astype(np.min_scalar_type(-1 - np.abs(lengths).max()))
        return cls(narrow, hashes.astype(np.min_scalar_type(hashes.max())), float(repeated))

    def seen(self, data: Transitions, schema: Schema) -> Array:
        """Flag the episodes of a log that are among these, or that go on from one that is."""
        episodes, hashes, entries, stored = self._candidates(data, schema)
        seen, copies = np.zeros(data.episodes, bool), distinct_rows(entries, hashes)[1]
        counted = np.zeros(len(episodes), bool)
        _match(episodes, copies, stored, np.zeros_like(copies), counted, seen)
        first, found = np.unique(entries[counted], return_index=True, return_counts=True)[1:]
        stored = stored[counted][first]
        sample = seen.all() and data.total_steps == np.abs(self.lengths).sum(dtype=int)
        if sample or np.minimum(stored, found).sum() == len(self.codes):
            return seen
        return seen & (not self._chance_explains(np.sum(stored == 1), data.episodes))

    def _candidates(self, data: Transitions, schema: Schema) -> tuple[Array, Array, Array, Array]:
        """Return each episode, and each beginning of one, whose length and code are stored.

        With each go its hash, the first entry that has that length and code, and how many do.
        """
        reached, hashes = data.times + 1, np.tile(_running_hashes(data, schema), 2)
        lengths = np.concatenate([reached * data.terminated, -reached])
        ordered = lengths[order := np.argsort(lengths, kind="stable")]
        entries, ends = np.zeros((2, len(lengths)), np.int64)
        for length, own, count in _by_length(self.lengths):
            rows = order[slice(*ordered.searchsorted([length, length + 1]))]
            known, codes = self.codes[own].astype(np.uint64), hashes[rows] % count
            entries[rows] = own.start + known.searchsorted(codes)
            ends[rows] = own.start + known.searchsorted(codes, "right")
        kept = np.flatnonzero(ends > entries)
        return data.episode[kept % len(data)], hashes[kept], entries[kept], (ends - entries)[kept]

    def _chance_explains(self, matched: int, episodes: int) -> bool:
        """Say whether a separate log would match as often, as one of a small game would.

        To leave out its matches would be to leave out the commonest episodes, and bias the rest.
        """
        if self.repeated < 1 / _CODES_AN_EPISODE:
            return False
        changes = (self.codes[1:] != self.codes[:-1]) | (self.lengths[1:] != self.lengths[:-1])
        twice = np.sum(np.diff(np.flatnonzero(np.r_[True, changes, True])) == 2)
        # Good and Turing's estimate of the chance of matching a code that was stored only once.
        chance = 2 * (1 + twice) / len(self.codes)
        return bool(matched == 0 or pdtrc(matched - 1, episodes * chance) > _SURPRISE)


@kernel
def _match(
    episodes: Array, copies: Array, stored: Array, taken: Array, counted: Array, seen: Array
) -> None:
    """A stored episode accounts for one copy of itself, and any further copy is new."""
    for i in range(len(episodes)):
        if not seen[episodes[i]] and taken[copies[i]] < stored[i]:
            seen[episodes[i]] = counted[i] = True
            taken[copies[i]] += 1


def _by_length(lengths: Array) -> Iterator[tuple[int, slice, np.uint64]]:
    """Yield each of the sorted lengths, with its entries and its number of codes.

    Longer episodes are harder to guess, and get more codes, so chance matches add up to few.
    """
    edges = np.flatnonzero(np.r_[True, lengths[1:] != lengths[:-1], True]).tolist()
    for start, stop in itertools.pairwise(edges):
        length = int(lengths[start])
        count = min(_CODES_AN_EPISODE * (stop - start) * float(length) ** 2, 2**62)
        yield length, slice(start, stop), np.uint64(count)


def _whole_episodes(data: Transitions, schema: Schema) -> tuple[Array, Array]:
    last = np.append(data.first_steps[1:], len(data)) - 1
    lengths = np.bincount(data.episode) * np.where(data.terminated[last], 1, -1)
    return lengths.astype(np.int32), _running_hashes(data, schema)[last]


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
