"""Which episodes of a log may judge a policy: only those that it did not learn from."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import stream
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.transitions.data import Transitions, check_transitions
from basisforge.transitions.digests import EpisodeDigests

LEAST_EPISODES, _FOLDS = 5, 4


def fingerprint(log: Transitions) -> str:
    """Return a digest that tells this log from others, however its columns were read."""
    return hashlib.sha256(
        b"".join(part.tobytes() for part in (log.rewards, log.actions, log.episode))
    ).hexdigest()[:16]


def split(log: Transitions, seed: int = 0) -> tuple[Transitions, Transitions | None]:
    """Set a quarter of a log's episodes aside, to judge a policy learned from the others.

    Args:
        log: from `read_transitions`.
        seed: picks the episodes.

    Returns:
        Three quarters of the episodes and the rest, or all and None if there are fewer than 20.

    Example:
        >>> kept, held_out = basisforge.split(basisforge.read_transitions("data/clinic.csv"))
        >>> kept.episodes, held_out.episodes
        (900, 300)
    """
    check_transitions(log)
    if log.unit_count < _FOLDS * LEAST_EPISODES:
        return log, None
    held_out = log.folds(_FOLDS, stream(seed, "held out")) == 0
    return replace(log.select(~held_out), rest=log.rest), log.select(held_out)


def earlier_parts(log: Transitions, seed: int) -> list[Transitions]:
    """Return a random half of the episodes and then half of those, or nothing if they are few."""
    if log.unit_count < _FOLDS * LEAST_EPISODES:
        return []
    quarters = log.folds(_FOLDS, stream(seed, "held out"))
    return [log.select(quarters < count) for count in (2, 1)]


class Schedule(NamedTuple):
    """The policies that stand for one policy, each with the episodes that may judge it."""

    final: Policy
    unseen: Array  # the episodes that the final policy did not learn from
    earlier: Sequence[tuple[Policy, Array]]  # learned from fewer, the most first

    @classmethod
    def of(cls, policy: Policy, log: Transitions) -> "Schedule":
        earlier = policy.earlier if isinstance(policy, LinearPolicy) else ()
        stand_ins = [(each, _unseen(each, log)) for each in earlier]
        return cls(policy, _unseen(policy, log), stand_ins)

    def select(self, episodes: Array) -> "Schedule":
        earlier = [(policy, unseen[episodes]) for policy, unseen in self.earlier]
        return Schedule(self.final, self.unseen[episodes], earlier)


def _unseen(policy: Policy, log: Transitions) -> Array:
    record = policy.learned_from if isinstance(policy, LinearPolicy) else None
    if isinstance(record, EpisodeDigests):
        return ~record.seen(log, policy.schema)
    if record is None or record.fingerprint != fingerprint(log):
        return np.ones(log.episodes, bool)
    if record.seed is None:
        return np.zeros(log.episodes, bool)
    return log.folds(_FOLDS, stream(record.seed, "held out"))[log.first_steps] == 0
