"""The value of the policy that wrote a log."""

from dataclasses import replace

import numpy as np

from basisforge.estimation.design_choice import evaluation_design
from basisforge.estimation.fitted_value import FittedValue
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.intervals import Interval, mean_interval
from basisforge.solvers.problem import return_bounds
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_MOST_STEPS = 400_000


def logged_values(transitions: Transitions, gamma: float, rng: np.random.Generator) -> Array:
    """Return each step's discounted return, with a fitted value after the record stops."""
    data, tails = transitions, np.zeros(len(transitions))
    if (open_ended := ~data.continued & ~data.terminated).any():
        # With every action taken for the same one, fitted Q gives the behaviour's own value.
        blind = replace(
            data, schema=replace(data.schema, actions=(0,)), actions=0 * data.actions, legal=None
        )
        training = Training(blind, gamma)
        design = evaluation_design(training, _to_come(data, gamma, tails), rng)
        values = FittedValue(training, design).action_values(np.zeros(len(data.observations), int))
        tails[open_ended] = values[data.next_state[open_ended], 0]
    return _to_come(data, gamma, tails)


def logged_interval(
    transitions: Transitions, gamma: float, rng: np.random.Generator
) -> Interval | None:
    """Return the value of the policy that wrote a log, or None for a single episode."""
    data = transitions.thinned(_MOST_STEPS)
    if data.episodes < 2:
        return None
    return mean_interval(logged_values(data, gamma, rng)[data.first_steps]).clipped(
        *return_bounds(data, gamma)
    )


def _to_come(data: Transitions, gamma: float, tails: Array) -> Array:
    _accumulate(values := data.rewards + gamma * tails, data.continued, float(gamma))
    return values


@kernel
def _accumulate(values: Array, continued: Array, gamma: float) -> None:
    for step in range(len(values) - 2, -1, -1):
        if continued[step]:
            values[step] += gamma * values[step + 1]
