"""`inspect`: how a log was read, and what `fit` would do with it."""

from typing import Any

from basisforge.learners.plan import make_plan
from basisforge.logs.inspection import describe
from basisforge.transitions.data import Transitions, check_transitions


def inspect(transitions: Transitions) -> dict[str, Any]:
    """Say how a log was understood, what in it deserves a second look, and the plan for it.

    Args:
        transitions: from `read_transitions`.

    Returns:
        Plain data, as `basisforge inspect --json` prints it.

    Example:
        >>> found = basisforge.inspect(basisforge.read_transitions("data/clinic.csv"))
        >>> found["episodes"], found["columns"]["fever"], found["plan"]["estimator"]
        (1200, 'observation', 'double-rl')
    """
    check_transitions(transitions)
    return describe(transitions) | {"plan": make_plan(transitions).to_json()}
