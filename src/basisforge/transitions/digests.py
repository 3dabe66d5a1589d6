"""Recognising the episodes that a policy learned from, without keeping them.

A full hash of a short episode could be reversed by trying every row. So each episode leaves only
its length and a short code, which about one in 64 of all possible episodes matches by chance: a
Bloom filter with one hash function.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from basisforge.foundation.arrays import Array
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
        stored = Counter(zip(self.lengths.tolist(), self.codes.tolist(), strict=True))
        seen, found = np.zeros(data.episodes, bool), Counter[tuple[int, int]]()
        taken = Counter[tuple[int, int]]()
        # A stored episode accounts for one copy of itself, and any further copy is new.
        for episode, length, code, whole_hash in self._candidates(data, schema):
            if not seen[episode] and taken[length, whole_hash] < stored[length, code]:
                seen[episode] = True
                taken[length, whole_hash] += 1
                found[length, code] += 1
        return seen & (stored <= found or not self._chance_explains(stored, found, data.episodes))

    def _candidates(self, data: Transitions, schema: Schema) -> list[list[int]]:
        """Return each episode, and each beginning of one, whose length is a stored one."""
        hashes, reached, found = _running_hashes(data, schema), data.times + 1, []
        sizes, counts = np.unique(self.lengths, return_counts=True)
        for lengths in (reached * data.terminated, -reached):
            place = sizes.searchsorted(lengths).clip(max=len(sizes) - 1)
            steps = np.flatnonzero(sizes[place] == lengths)
            codes = hashes[steps] % _code_count(sizes, counts)[place[steps]]
            parts = data.episode[steps], lengths[steps], codes, hashes[steps]
            found += np.column_stack([part.astype(np.int64) for part in parts]).tolist()
        return found

    def _chance_explains(
        self, stored: Counter[tuple[int, int]], found: Counter[tuple[int, int]], episodes: int
    ) -> bool:
        """Say whether a separate log would match as often, as one of a small game would.

        To leave out its matches would be to leave out the commonest episodes, and bias the rest.
        """
        if self.repeated < 1 / _CODES_AN_EPISODE:
            return False
        matched = sum(count == 1 and key in found for key, count in stored.items())
        # Good and Turing's estimate of the chance of matching a code that was stored only once.
        chance = 2 * (1 + sum(count == 2 for count in stored.values())) / len(self.codes)
        return bool(matched == 0 or pdtrc(matched - 1, episodes * chance) > _SURPRISE)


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
