"""Setting episodes of a log aside before learning, so that they can judge the result."""

import hashlib
from dataclasses import replace

from basisforge.foundation.seeds import stream
from basisforge.transitions.data import Transitions, check_transitions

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
    if log.episodes < _FOLDS * LEAST_EPISODES:
        return log, None
    held_out = log.folds(_FOLDS, stream(seed, "held out")) == 0
    return replace(log.select(~held_out), rest=log.rest), log.select(held_out)
