"""Rewards and probabilities that cannot be what they are taken for."""

import re
from collections.abc import Iterator

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions

# The codes that surveys, instruments and databases write for a missing number.
_CODE = re.compile(r"9+[789](\.9+)?|32767|32768|65535|214748364[78]|4294967295|.*e\+\d+")
_FAR, _RARE, _SHOWN = 10, 0.2, 5  # times the other rewards; of the rows; rows
_SURE, _OFF = 5.0, 0.2  # standard errors; of a mean weight, which rounding does not reach


def sentinel_rewards(rewards: Array, rows: Array, column: str) -> Iterator[str]:
    """A code such as 9999 stands far from every real reward, as the tail of a revenue does not."""
    extreme = rewards[np.abs(rewards).argmax()]
    if not _CODE.fullmatch(text := f"{abs(extreme):.15g}"):
        return
    others = np.abs(rewards[rewards != extreme])
    if len(others) > (1 - _RARE) * len(rewards) and 0 < _FAR * others.max() < abs(extreme):
        places = np.sort(rows[rewards == extreme])
        listed = ", ".join(map(str, places[:_SHOWN])) + " and more" * (len(places) > _SHOWN)
        text = "-" * bool(extreme < 0) + text
        yield (
            f"{column!r} is {text} in the rows {listed}, and never near that elsewhere. If that is "
            f"a code for a missing value, use `--missing={text} --blank-reward skip`. If it was "
            f'really paid, use `--trust "{column}"`.'
        )


def miscalibrated(data: Transitions, column: str) -> Iterator[str]:
    """The inverse chances of an action's rows add up to the rows in which it could be taken."""
    assert data.probabilities is not None
    chances, count = data.probabilities, len(data)
    totals = np.bincount(data.actions, 1 / chances) / count
    # A cluster's rows share one draw, so each of them varies as much as all do together.
    shared = 1 if data.cluster is None else np.bincount(data.units)[data.units]
    gaps, errors = totals - 1, np.sqrt(np.bincount(data.actions, shared / chances**2)) / count
    if len(totals) == 2 and chances.max() < 1:  # then both could be taken in every row
        gaps, errors = np.abs(gaps), np.sqrt(np.sum(shared / chances / (1 - chances))) / count
    if (gaps > np.maximum(_SURE * errors, _OFF)).any():
        yield (
            f"{column!r} cannot be the chance of each row's own action: the actions were not taken "
            "that often. It may be the chance of one particular action, or a score. Give the "
            f'logged action\'s own, or have it estimated with `--ignore "{column}"`.'
        )
