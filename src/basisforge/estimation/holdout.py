"""Which episodes of a log may judge a policy: only those that it did not learn from."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import stream
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.protocol import Policy
from basisforge.transitions.data import Transitions, check_transitions
from basisforge.transitions.digests import EpisodeDigests, LogPlaces
from basisforge.transitions.sketch import EpisodeSketch
from basisforge.transitions.streaming import Streamed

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
    kept = log.select(~held_out)
    return Streamed.of(kept, log.rest) if isinstance(log, Streamed) else kept, log.select(held_out)


def earlier_parts(log: Transitions, seed: int) -> list[Array]:
    """Flag the steps of a random half of the units, and of half of those, unless they are few."""
    if log.unit_count < _FOLDS * LEAST_EPISODES:
        return []
    quarters = log.folds(_FOLDS, stream(seed, "held out"))
    return [quarters < count for count in (2, 1)]


def placed_in(log: Transitions, steps: Array, policy: LearnedPolicy) -> LearnedPolicy:
    """Return a policy that learned from these steps, with their places in the whole log."""
    if not isinstance(record := policy.learned_from, EpisodeDigests):
        return policy
    record = record._replace(places=LogPlaces.of(log, policy.schema, steps[log.first_steps]))
    readable = policy.readable and policy.readable.with_record(learned_from=record)
    return policy.with_record(learned_from=record, readable=readable)


class HoldoutPolicies(NamedTuple):
    """The policies that stand for one policy, each with the episodes that may judge it."""

    final: Policy
    unseen: Array  # the episodes that the final policy did not learn from
    earlier: Sequence[tuple[Policy, Array]]  # learned from fewer, the most first
    mixed: bool = False  # the log holds episodes that it learned from, and they cannot be told

    @classmethod
    def of(cls, policy: Policy, log: Transitions) -> "HoldoutPolicies":
        """The flags go through all of the log's parts."""
        if (unseen := _unseen(policy, log)) is None:
            return cls(policy, np.zeros(log.total_episodes, bool), (), True)
        earlier = policy.earlier if isinstance(policy, LearnedPolicy) else ()
        found = ((each, _unseen(each, log)) for each in earlier)
        return cls(policy, unseen, [(each, flags) for each, flags in found if flags is not None])

    def select(self, episodes: Array) -> "HoldoutPolicies":
        earlier = [(policy, unseen[episodes]) for policy, unseen in self.earlier]
        return self._replace(unseen=self.unseen[episodes], earlier=earlier)

    @property
    def judging(self) -> Array:
        """Flags the episodes that may judge some version."""
        return np.any([self.unseen, *(unseen for _, unseen in self.earlier)], axis=0)


def _unseen(policy: Policy, log: Transitions) -> Array | None:
    record = policy.learned_from if isinstance(policy, LearnedPolicy) else None
    if isinstance(record, EpisodeDigests | EpisodeSketch):
        return None if (seen := record.seen(log, policy.schema)) is None else ~seen
    if record is None or record.fingerprint != fingerprint(log):
        return np.ones(log.total_episodes, bool)
    if record.seed is None:
        return np.zeros(log.episodes, bool)
    return log.folds(_FOLDS, stream(record.seed, "held out"))[log.first_steps] == 0
