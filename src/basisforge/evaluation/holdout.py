"""Setting episodes of a log aside before learning, so that they can judge the result."""

import hashlib
from dataclasses import replace

from basisforge.foundation.seeds import stream
from basisforge.transitions.data import Transitions

LEAST_EPISODES, _FOLDS = 5, 4


def fingerprint(log: Transitions) -> str:
    """Return a digest that tells this log from others, however its columns were read."""
    return hashlib.sha256(
        b"".join(part.tobytes() for part in (log.rewards, log.actions, log.episode))
    ).hexdigest()[:16]


def split(log: Transitions, seed: int) -> tuple[Transitions, Transitions | None]:
    """Return three quarters of the episodes and the rest, or all and None if there are too few."""
    if log.episodes < _FOLDS * LEAST_EPISODES:
        return log, None
    held_out = log.folds(_FOLDS, stream(seed, "held out")) == 0
    kept, origin = log.select(~held_out), {"split_seed": seed}
    return replace(kept, provenance={**log.provenance, **origin}, rest=log.rest), log.select(
        held_out
    )
