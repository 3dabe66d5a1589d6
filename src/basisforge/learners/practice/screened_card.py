"""A card that is searched for with no simulator step."""

from random import Random

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced
from basisforge.learners.card.from_rollouts import card_from_rollouts
from basisforge.learners.card.teaching import Found, regrets
from basisforge.learners.choice.comparison import Comparison, by_model
from basisforge.learners.choice.scorers import Scorers
from basisforge.learners.practice.teacher import Table
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.protocol import Policy
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

_RECENT = 3_000  # steps


def screened_card(teacher: LinearPolicy, sample: Transitions, max_size: int, seed: int) -> Found:
    """Search in a model of the sample, or else by imitation."""
    rng = np.random.default_rng(seed)
    if teacher.method == "table":
        table = Table(sample, teacher.gamma)
        scorers = Scorers(table, table, table)
        comparison = Comparison(table.training, table.training, scorers, "table")
    elif modelled := by_model(Training(sample, 1.0), rng, exact=True):
        comparison = modelled._replace(simulated=True)
    else:
        comparison = _by_regret(teacher, sample)
    return card_from_rollouts(teacher, comparison, max_size, Random(seed), 1)


def _by_regret(teacher: LinearPolicy, sample: Transitions) -> Comparison:
    """A policy loses the sum of its actions' regrets (Kakade and Langford, 2002)."""
    recent = sample.select(slice(max(len(sample) - 3 * _RECENT, 0), None))
    steps = spaced(len(recent), _RECENT)
    seen, legal = recent.observations[recent.state[steps]], recent.allowed()[recent.state[steps]]
    losses, length = regrets(teacher, seen, legal)[0], len(recent) / recent.episodes
    level = recent.returns(teacher.gamma).mean() - length * losses.mean()

    def score(policy: Policy) -> Array:
        return level + length * losses[np.arange(len(seen)), policy.choose(seen, legal)]

    training = Training(recent, teacher.gamma)
    return Comparison(training, training, Scorers(score, score, score), "regret")
