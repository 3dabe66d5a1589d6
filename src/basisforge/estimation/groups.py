"""The gain within each group of a log's episodes."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from basisforge.estimation.gain import LogJudge
from basisforge.estimation.holdout import HoldoutPolicies
from basisforge.estimation.verdict import GroupVerdict
from basisforge.transitions.data import Transitions


def group_verdicts(
    schedules: Sequence[HoldoutPolicies], log: Transitions, judge: Callable[[Transitions], LogJudge]
) -> Iterator[GroupVerdict]:
    """Judge each group as a log of its own: it may differ in its dynamics and in what it tried."""
    if log.group is None or log.log is None:
        return
    for place in np.unique(log.group):
        steps = log.group == place
        own = (each.select(np.flatnonzero(steps[log.first_steps])) for each in schedules)
        found = judge(part := log.select(steps)).verdict(*own)
        name = log.log.groups[place]
        yield GroupVerdict(name, part.episodes, found.verdict, found.reason, found.gain)
