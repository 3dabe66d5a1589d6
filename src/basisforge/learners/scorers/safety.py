"""Whether a log of several steps vouches for following a policy throughout."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from basisforge.estimation.double_rl import DoubleRL, Fitted
from basisforge.estimation.overlap import UNTRIED
from basisforge.foundation.clock import in_time
from basisforge.foundation.intervals import Interval
from basisforge.policy.protocol import Policy

T = TypeVar("T")


class Safety(NamedTuple):
    """What the log shows of following a policy throughout, in place of a former one."""

    supported: bool  # so that a verdict would not refuse it
    # The gain's lower end, if the weightiest step had the worst luck of any. This is
    # the range term of Bernstein's bound, which a rare disaster needs.
    bound: float
    gain: Interval
    fitted: Fitted

    @classmethod
    def of(cls, policy: Policy, former: Fitted, estimator: DoubleRL) -> "Safety":
        fitted = estimator.fitted(choices := estimator.nuisances.choices(policy))
        gain, weights = estimator.gain(fitted, former), fitted.weights
        untried = estimator.unsupported(choices, weights).sum()
        supported = bool(untried <= UNTRIED and not estimator.doubt(choices, weights))
        heaviest = np.abs(weights - former.weights).max()
        bound = gain.low - heaviest * -estimator.nuisances.reward_errors.min()
        return cls(supported, float(bound), gain, fitted)


def safest(
    candidates: Iterable[tuple[T, Safety]], suffices: Callable[[T, Safety], bool]
) -> tuple[T, Safety]:
    """Return the first candidate if it suffices, and else the one with the highest lower bound.

    That is high-confidence policy improvement (Thomas, Theocharous and Ghavamzadeh, 2015).
    """
    tried = []
    for candidate, safety in in_time(candidates):
        tried.append((candidate, safety))
        if len(tried) == 1 and safety.supported and suffices(candidate, safety):
            break
    return max(tried, key=lambda each: (each[1].supported, each[1].bound))
