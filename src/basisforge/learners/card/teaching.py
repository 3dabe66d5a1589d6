"""What both searches take from a dense teacher: which columns matter, and each action's worth."""

from typing import NamedTuple

import numpy as np

from basisforge.estimation.screening import input_scores, standardised
from basisforge.features.bases import table_inputs
from basisforge.features.layers import apply_layer
from basisforge.features.primitives import sampled_observations
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced
from basisforge.learners.card.cuts import Cuts
from basisforge.policy.card import Card
from basisforge.policy.linear import LinearPolicy
from basisforge.transitions.data import Transitions

COST = 0.002  # of the teacher's gain, for each number on the card
CLEARLY = 0.02  # of that gain, by which a larger policy must lead, besides two standard errors
# Taking an untried action in 1% of the rows costs a fifth of that gain.
UNSUPPORTED = 20
_MOST_COLUMNS, _MOST_ROWS = 24, 5_000


class Found(NamedTuple):
    card: Card
    tried: list[tuple[int, float]]  # the size and the score of the best card of each size
    teacher_is_better: bool  # clearly


def regrets(teacher: LinearPolicy, observations: Array, legal: Array) -> tuple[Array, Array]:
    """Return each action's value less the teacher's choice's, and whether the log supports it."""
    values, allowed = teacher.values(observations), teacher.allowed(observations, legal)
    best = values.max(axis=1, where=allowed, initial=-np.inf, keepdims=True)
    return np.where(allowed, values - best, 0), allowed


def cuts_for(data: Transitions, worths: list[Array]) -> Cuts:
    """Return the cuts of the columns on which the steps' worths depend most."""
    steps = spaced(len(data), _MOST_ROWS)
    inputs = table_inputs(data)
    values = apply_layer(inputs, data.observations[data.state[steps]])
    targets = standardised(np.hstack([each[steps] for each in worths]))
    scores = np.zeros(data.schema.width)
    np.maximum.at(scores, inputs.column[1:], input_scores(values, targets)[0][1:])
    columns = np.argsort(-scores, kind="stable")[:_MOST_COLUMNS].tolist()
    return Cuts(data.schema, sampled_observations(data), columns)
