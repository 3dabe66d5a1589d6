"""What a card's text keeps of the episodes that it learned from: too little to pick them out."""

import base64
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.transitions.data import Transitions
from basisforge.transitions.digests import (
    CODES_AN_EPISODE,
    EpisodeDigests,
    rough_codes,
    share_episodes,
)
from basisforge.transitions.hashing import action_hashes, in_order, observation_hashes
from basisforge.transitions.schema import Schema

_CODES = 80  # about so many of each kind are kept, which shows an eighth of the episodes
_LIMIT = _CODES * CODES_AN_EPISODE
_HEAD = 5  # numbers, before the codes


class EpisodeSketch(NamedTuple):
    episodes: int  # that the policy learned from
    logged: int  # in its log
    actions: int  # a hash of that log's actions, in order
    total: int  # a hash of all the rough codes, in any order
    rough: Array  # the lowest of those
    exact: Array  # the lowest codes of the rows themselves, where each is an episode

    @classmethod
    def of(cls, digests: EpisodeDigests) -> "EpisodeSketch | None":
        if digests.places is None or (rough := digests.rough) is None:
            return None
        hashes = digests.places.actions, in_order(rough.astype(np.uint64))
        exact = digests.codes if (digests.lengths == 1).all() else rough[:0]
        return cls(len(rough), digests.places.episodes, *hashes, _lowest(rough), _lowest(exact))

    def seen(self, data: Transitions, schema: Schema) -> Array | None:
        """Flag its own log, if this one begins with that. Return None for any other overlap."""
        actions = np.concatenate([action_hashes(part, schema) for part in data.parts()])
        in_place = in_order(actions[: self.logged]) == self.actions
        if (seen := np.arange(len(actions)) < self.logged * in_place).all():
            return seen
        rough = np.sort(rough_codes(data, schema, self.episodes)[~seen])
        rows = np.concatenate([observation_hashes(p, schema)[p.first_steps] for p in data.parts()])
        exact, odds = (
            rows[~seen] % np.uint64(CODES_AN_EPISODE * self.episodes),
            len(rough) / self.episodes,
        )
        pairs = (self.rough, rough), (self.exact, exact)
        shared = any(share_episodes(own, new[new < _LIMIT], odds) for own, new in pairs)
        return None if shared or in_order(rough) == self.total else seen

    def __str__(self) -> str:
        head = np.array([*self[:4], len(self.rough)], "<u8").tobytes()
        codes = np.concatenate([self.rough, self.exact]).astype("<u2").tobytes()
        return base64.b32encode(head + codes).decode().rstrip("=")

    @classmethod
    def from_text(cls, text: str) -> "EpisodeSketch":
        with suppress(ValueError):
            content = base64.b32decode(text + "=" * (-len(text) % 8), casefold=True)
            episodes, logged, actions, total, count = np.frombuffer(content, "<u8", _HEAD).tolist()
            codes = np.frombuffer(content[8 * _HEAD :], "<u2")
            if 0 < episodes <= logged < 2**40:
                return cls(episodes, logged, actions, total, codes[:count], codes[count:])
        raise InputError(
            "the code after `learned from` is damaged. Restore it, or delete the line."
        )


def _lowest(ordered: Array) -> Array:
    """Where one code is that of very many episodes, the few others could show nothing."""
    codes = ordered[ordered < _LIMIT].astype(np.uint64)
    return codes if len(codes) <= 3 * _CODES else codes[:0]
