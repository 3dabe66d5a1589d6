"""What a learner's candidates learn from, and what compares them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basisforge.estimation.estimator import Estimator
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.learners.scorers.scorers import Scorers
from basisforge.learners.teachers.table import Table
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts
from basisforge.solvers.training import Training

_FOLDS = 4
# Candidates are compared on at most so many steps. The winner is solved again on all of them.
_MOST_COMPARED = 50_000
_MOST_SIMULATED = 1_000_000


class Comparison(NamedTuple):
    whole: Training  # what the winner is solved on in the end
    training: Training  # what the candidates learn from
    scorers: Scorers
    estimator: str  # for the record
    rollouts: Sequence[Rollouts] = ()  # where scores come from a simulator, or from models
    simulated: bool = False  # from the true simulator


def in_simulator(whole: Training, scorers: Scorers, rollouts: Rollouts) -> Comparison:
    return Comparison(whole, whole.sampled(_MOST_SIMULATED), scorers, "rollouts", [rollouts], True)


def comparison_by(kind: type[Estimator], whole: Training, rng: np.random.Generator) -> Comparison:
    """Score by rollouts in a model of every step, or else on a held-out quarter."""
    training = whole.sampled(_MOST_COMPARED)
    scored = training.transitions
    if not kind.rolls_out:
        if (held_out := scored.folds(_FOLDS, rng) == 0).all():
            raise InputError("one transition is too few to compare policies on")
        scored, training = scored.select(held_out), training.select(~held_out)
    estimator = kind(Nuisances(scored, whole.gamma, rng))  # type: ignore[call-arg]
    search, screening, validation = estimator.scorers()
    scorers = Scorers(search, screening, validation, estimator.extra_standard_error)
    return Comparison(whole, training, scorers, type(estimator).__name__, estimator.rollouts)


def by_table(whole: Training) -> Comparison:
    table = Table(whole)
    return Comparison(whole, whole, Scorers(table, table, table), "table")


def by_advantages(problem: Training, nuisances: Nuisances, rng: np.random.Generator) -> Comparison:
    """Learn an adjusted problem's advantages on three quarters of it, and score on the rest."""
    data = problem.transitions
    if (held_out := data.folds(_FOLDS, rng) == 0).all():
        raise InputError("one transition is too few to compare policies on")
    checking = data.select(held_out)
    gains = (data.rewards / nuisances.probabilities)[held_out]

    def score(policy: Policy) -> Array:
        chosen = policy.choose(checking.observations, checking.legal)[checking.state]
        return np.bincount(checking.units, gains * (chosen == checking.actions))

    return Comparison(problem, problem.select(~held_out), Scorers(score, score, score), "advantage")
