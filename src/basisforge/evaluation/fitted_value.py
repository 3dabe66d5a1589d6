"""Fitted Q evaluation, on features that owe nothing to the policy being judged."""

import hashlib
import math
from dataclasses import replace

import numpy as np

from basisforge.evaluation.intervals import Interval, mean_interval
from basisforge.features.dense import DenseFeatures
from basisforge.features.rows import action_values
from basisforge.features.screening import screened_inputs
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.policy.linear import Policy
from basisforge.solvers.designs import (
    bump_design,
    pixel_design,
    pooled,
    quadratic_design,
    table_design,
)
from basisforge.solvers.fitted_q import fitted_q_iterates
from basisforge.solvers.recipes import Design
from basisforge.solvers.regression import regression
from basisforge.solvers.samples import Steps, return_bounds
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take

_LONGEST, _MOST_STEPS = 2_000, 400_000


def full_horizon(transitions: Transitions, gamma: float, neglected: float = 0.002) -> int:
    """Return how many steps hold all of a value but the `neglected` share."""
    longest = 2 * transitions.longest + 10
    if gamma == 1:
        return longest
    return min(_LONGEST, math.ceil(math.log(neglected) / math.log(max(gamma, 0.1))))


class FittedValue:
    """Evaluates any number of policies on one sample, whose regression is prepared once."""

    def __init__(self, training: Training, design: Design, weights: Array | None = None) -> None:
        """`weights` counts each step so many times, for a resample."""
        self.training, self.design = training, design
        self._batch = training.batch(design.features)
        self._first, self._group, _ = training.distinct
        self._known: dict[bytes, Array] = {}  # many policies make the same choices on a sample
        if weights is not None:
            steps = Steps.of(training.transitions)._replace(counts=weights + 1e-9)
            self._batch = self._batch._replace(steps=steps.merged(self._group))
        self._problem = design.recipe(training).problem([self._batch], design.features.k)
        self._regress = regression(self._problem)
        self._iterations = full_horizon(training.transitions, training.gamma)

    def choices(self, policy: Policy) -> Array:
        """Return a policy's action at each of the sample's observations."""
        data = self.training.transitions
        distinct = take(data.observations, self._first)
        return policy.choose(distinct, data.allowed()[self._first])[self._group]

    def weights(self, choices: Array) -> Array:
        """Return the weights of the values of taking `choices` from the next step on."""
        own = choices[self._first]
        if (key := hashlib.sha256(own.tobytes()).digest()) not in self._known:
            only = np.eye(self._problem.actions, dtype=bool)[own]
            problem = self._problem._replace(batches=[self._batch._replace(next_allowed=only)])
            *_, solution = fitted_q_iterates(problem, self._iterations, self._regress)
            self._known[key] = solution.weights
        return self._known[key]

    def start_values(self, choices: Array) -> Array:
        data = self.training.transitions
        starts = data.state[data.first_steps]
        return self.action_values(choices)[starts, choices[starts]]

    def action_values(self, choices: Array) -> Array:
        values = action_values(self._batch.rows, self.weights(choices))
        return values.clip(*self.training.bounds)[self._group]


def evaluation_design(training: Training, targets: Array, rng: np.random.Generator) -> Design:
    """Return the basis that best predicts these one-step targets on held-out episodes."""
    data = training.transitions
    if data.schema.image:
        return pixel_design(training, rng)
    inputs = screened_inputs(data)
    designs = [
        *(
            bump_design(training, inputs, width, ridge, rng)
            for width, ridge in ((1, 1e-3), (0.4, 0.03), (0.7, 3))
        ),
        *(quadratic_design(inputs, ridge) for ridge in (1, 30)),
        *(table_design(training, ridge) for ridge in (0.3, 10)),
        pooled(DenseFeatures(inputs), 300),
    ]
    usable = list(filter(None, designs))
    return usable[held_out_errors(training, usable, targets, rng).sum(axis=1).argmin()]


def held_out_errors(
    training: Training, designs: list[Design], targets: Array, rng: np.random.Generator
) -> Array:
    """Return (designs, held-out steps) squared errors of a regression on the other steps."""
    data, errors = training.transitions, []
    held_out, state = data.folds(4, rng) == 0, training.distinct[1][data.state]
    steps = Steps.of(data)._replace(state=state, counts=~held_out + 1e-9)
    for design in designs:
        batch = training.batch(design.features)._replace(steps=steps)
        problem = design.recipe(training).problem([batch], design.features.k)
        weights = regression(problem)(batch.project(targets)[:, :, None])[:, :, 0]
        guesses = action_values(batch.rows, weights).clip(*training.bounds)
        errors.append((guesses[state, data.actions] - targets)[held_out] ** 2)
    return np.array(errors)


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
