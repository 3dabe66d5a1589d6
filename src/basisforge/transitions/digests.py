"""Recognising the episodes that a policy learned from, without keeping them.

A full hash of a short episode could be reversed by trying every row. So each episode leaves only
its length and short codes, which about one in 64 of all possible episodes matches by chance: a
Bloom filter with one hash function. No code depends on a reward.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, pdtrc

from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions
from basisforge.transitions.hashing import action_hashes, in_order, observation_hashes, rough_hashes
from basisforge.transitions.schema import Schema

CODES_AN_EPISODE = 64
_SURPRISE = 3.09  # standard errors, which separate logs pass one time in a thousand


class LogPlaces(NamedTuple):
    """Where some episodes stood in a log. They stand there still if it was only added to."""

    episodes: int  # in that log
    flags: Array  # packed
    actions: int  # a hash of all its actions, in order
    observations: int  # and one of its observations

    @classmethod
    def of(cls, log: Transitions, schema: Schema, flags: Array | None = None) -> "LogPlaces":
        """`flags` are for the episodes in memory. By default all of the log is meant."""
        actions, observations = _sequences(log, schema)
        own = np.ones(len(actions), bool) if flags is None else flags
        return cls(len(actions), np.packbits(own), in_order(actions), in_order(observations))

    def among(self, episodes: int) -> Array:
        return np.unpackbits(self.flags, count=episodes).astype(bool)


class EpisodeDigests(NamedTuple):
    """An entry for each episode, sorted, so that their order says nothing."""

    lengths: Array  # negative where the episode was cut short, and so may have gone on since
    codes: Array
    repeated: float  # the share of episodes that equal an earlier one
    # Format version 2 lacks these two, and its codes hold the actions and the rewards.
    rough: Array | None = None
    places: LogPlaces | None = None

    @classmethod
    def of(cls, data: Transitions, schema: Schema) -> "EpisodeDigests":
        """The codes are of the episodes as a policy with this schema sees them."""
        lengths, codes, repeated = _coded(data, schema)
        rough = _narrow(np.sort(rough_codes(data, schema, len(codes))))
        return cls(lengths, codes, repeated, rough, LogPlaces.of(data, schema))

    @property
    def are_distinct(self) -> bool:
        """Whether an episode that equals one of these is most likely that very one."""
        return self.repeated < 1 / CODES_AN_EPISODE

    def seen(self, data: Transitions, schema: Schema) -> Array | None:
        """Flag the episodes of all of a log's parts that are among these, or go on from one.

        Return None if the log holds some of them, and nothing tells which.
        """
        if self.places is None or self.rough is None:
            return self._seen_in_format_2(data, schema)
        count, (actions, observations) = self.places.episodes, _sequences(data, schema)
        in_place = in_order(actions[:count]) == self.places.actions
        seen, new = self.places.among(len(actions)), np.arange(len(actions)) >= count
        if not in_place or in_order(observations[:count]) != self.places.observations:
            # Where episodes repeat, to leave out the matches would be to leave out the commonest.
            matched = self._matched(data, schema) if self.are_distinct else np.zeros_like(seen)
            if not in_place or matched.sum() > len(self.codes) / 2:
                seen, new = matched, ~matched
        if not new.any():
            return seen
        codes = rough_codes(data, schema, len(self.codes))[new]
        same = np.array_equal(self.rough, np.sort(codes))
        return (
            None
            if same or share_episodes(self.rough, codes, len(codes) / len(self.rough))
            else seen
        )

    def _seen_in_format_2(self, data: Transitions, schema: Schema) -> Array | None:
        """Where a log matches only in part, the other rows may have had their rewards changed."""
        if not self.are_distinct:
            same = np.array_equal(_coded(data, schema, outcomes=True)[1], self.codes)
            return None if same else np.zeros(data.total_episodes, bool)
        matched = self._matched(data, schema)
        whole = matched.sum() >= len(self.codes) or matched.all()
        return matched if whole or matched.mean() < 4 / CODES_AN_EPISODE else None

    def _matched(self, data: Transitions, schema: Schema) -> Array:
        """Where no more episodes match than chance would give, none is taken for an old one."""
        flags, expected = zip(*(self._matched_in(p, schema) for p in data.parts()), strict=True)
        matched = np.concatenate(flags)
        return matched & (pdtrc(max(matched.sum() - 1, 0), sum(expected)) < ndtr(-_SURPRISE))

    def _matched_in(self, data: Transitions, schema: Schema) -> tuple[Array, float]:
        """Flag each episode that has a stored length and code, or whose beginning has.

        Also return how many would match by chance.
        """
        reached = data.times + 1
        hashes = np.tile(observation_hashes(data, schema, outcomes=self.places is None), 2)
        lengths = np.concatenate([reached * data.terminated, -reached])
        ordered = lengths[order := np.argsort(lengths, kind="stable")]
        matched, expected = np.zeros(data.episodes, bool), 0.0
        for length, own, count in _by_length(self.lengths):
            rows = order[slice(*ordered.searchsorted([length, length + 1]))]
            known, codes = self.codes[own], (hashes[rows] % count).astype(self.codes.dtype)
            found = (
                known[known.searchsorted(codes).clip(max=len(known) - 1)] == hashes[rows] % count
            )
            matched[data.episode[rows[found] % len(data)]] = True
            expected += len(rows) * len(known) / float(count)
        return matched, expected


def _coded(data: Transitions, schema: Schema, outcomes: bool = False) -> tuple[Array, Array, float]:
    """Return the episodes' lengths and codes, sorted, and the share that repeat another."""
    ends = (_whole_episodes(part, schema, outcomes) for part in data.parts())
    lengths, hashes = map(np.concatenate, zip(*ends, strict=True))
    repeated = np.count_nonzero(np.diff(np.sort(hashes)) == 0) / len(hashes)
    hashes = hashes[np.argsort(lengths, kind="stable")]
    lengths.sort()
    for _, own, count in _by_length(lengths):
        hashes[own] = np.sort(hashes[own] % count)
    narrow = lengths.astype(np.min_scalar_type(-1 - np.abs(lengths).max()))
    return narrow, _narrow(hashes), float(repeated)


def share_episodes(stored: Array, codes: Array, odds: float) -> bool:
    """Say whether two samples' counts are closer than independent samples' would be.

    The two-sample U statistic estimates a squared distance, so only shared rows make it negative.
    `odds` is the size of the second sample, as a multiple of the first's.
    """
    if not len(stored) or not len(codes):
        return False
    cells = np.unique_inverse(np.concatenate([stored.astype(np.uint64), codes]))[1]
    total, new = np.bincount(cells), np.bincount(cells[len(stored) :], minlength=cells.max() + 1)
    old = total - new
    distances = old * (old - 1) * odds + new * (new - 1) / odds - 2 * old * new
    return bool(np.sum(distances / total) < -_SURPRISE * np.sum(2 * (total - 1) / total) ** 0.5)


def _by_length(lengths: Array) -> Iterator[tuple[int, slice, np.uint64]]:
    """Yield each of the sorted lengths, with its entries and its number of codes.

    Longer episodes are harder to guess, and get more codes, so chance matches add up to few.
    """
    edges = np.flatnonzero(np.r_[True, lengths[1:] != lengths[:-1], True]).tolist()
    for start, stop in itertools.pairwise(edges):
        length = int(lengths[start])
        count = min(CODES_AN_EPISODE * (stop - start) * float(length) ** 2, 2**62)
        yield length, slice(start, stop), np.uint64(count)


def _whole_episodes(
    data: Transitions, schema: Schema, outcomes: bool = False
) -> tuple[Array, Array]:
    lengths = np.bincount(data.episode) * np.where(data.terminated[data.last_steps], 1, -1)
    return lengths.astype(np.int32), observation_hashes(data, schema, outcomes)[data.last_steps]


def _sequences(data: Transitions, schema: Schema) -> tuple[Array, Array]:
    found = ((action_hashes(p, schema), _whole_episodes(p, schema)[1]) for p in data.parts())
    actions, observations = map(np.concatenate, zip(*found, strict=True))
    return actions, observations


def rough_codes(data: Transitions, schema: Schema, episodes: int) -> Array:
    hashes = np.concatenate([rough_hashes(part, schema, episodes) for part in data.parts()])
    return hashes % np.uint64(CODES_AN_EPISODE * episodes)


def _narrow(codes: Array) -> Array:
    return codes.astype(np.min_scalar_type(codes.max()))
