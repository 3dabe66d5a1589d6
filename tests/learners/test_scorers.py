"""Each scorer and rule of choice, on cases whose answer is known."""

import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge.domains.enumeration import finite_model
from basisforge.estimation.estimator import ESTIMATORS
from basisforge.features.lines import Line
from basisforge.features.lines import Test as LineTest
from basisforge.learners.scorers.card_advantages import ByAdvantages
from basisforge.learners.scorers.choice import choose
from basisforge.learners.scorers.safety import Safety, safest
from basisforge.learners.scorers.scorers import Scorers
from basisforge.learners.teachers.advantages import improve
from basisforge.learners.teachers.table import Table
from basisforge.policy.card import Card
from basisforge.solvers.dynamic_programming import policy_values
from basisforge.solvers.training import Training

RNG = np.random.default_rng
RIGHT = Line((LineTest(0, ">=", (0.0,)),), 1), Line((), 0)
WRONG = Line((LineTest(0, ">=", (0.0,)),), 0), Line((), 1)


@pytest.fixture(scope="module")
def log():
    """The right card gains 0.5 on this log, and the wrong one loses as much."""
    rng = RNG(0)
    x, action = rng.normal(size=3000), rng.integers(2, size=3000)
    reward = 3 * x + action * np.sign(x) + rng.normal(size=3000)
    table = pl.DataFrame({"x": x, "action": action, "reward": reward})
    return basisforge.read_transitions(table, one_step=True)


@pytest.mark.parametrize("scorer", ["advantages", *sorted(ESTIMATORS.entries.keys() - {"model"})])
def test_each_scorer_of_a_log_prefers_the_right_card_in_either_place(log, scorer):
    learner = basisforge.MHPI(scorer=scorer)
    scorers = learner.comparison(learner.training(log, None), None).scorers
    cards = [Card.of(log.schema, rules) for rules in (WRONG, RIGHT)]
    assert (choose(cards, scorers), choose(cards[::-1], scorers)) == (1, 0)


def test_doubly_robust_scores_find_a_cards_gain_even_from_a_wrong_teacher(log):
    teaching = improve(Training(log, 1.0), RNG(0))
    weights = -teaching.policy.weights
    wrong = teaching.problem.policy(teaching.policy.features, weights)
    for each in (teaching, teaching._replace(policy=wrong, bases=None)):
        scorer = ByAdvantages(each)
        assert scorer.gain * scorer.validation(RIGHT).mean() == pytest.approx(0.5, abs=0.1)


def test_the_table_gives_the_exact_value_and_the_exact_optimum(exhaustive):
    maze = basisforge.make_simulator("maze", layout=["S..", ".#G"], noise=0.0)
    model, sample = finite_model(maze), exhaustive(maze, 1)[1]
    table = Table(Training(sample, 0.8))
    shares = np.eye(4)[table.optimum.choose(model.states, model.legal)]
    values = policy_values(model, shares, 0.8, 50)
    assert values[0] == pytest.approx(0.8**2 - 0.001 * 1.8, abs=0.001)
    starts = np.repeat(values, model.legal.sum(axis=1))
    assert table(table.optimum).mean() == pytest.approx(starts.mean())


def test_screening_keeps_the_first_and_the_best_for_validation():
    noise = np.tile([-1.0, 1.0], 50)

    def scorer(mean):
        return mean + noise * (mean > 0)

    scorers = Scorers(scorer, scorer, scorer)
    assert choose([0, -1, -2, -3, -4, -5, 0.05, 0.5], scorers) == 7
    assert choose([0, -1, -2, -3, -4, -5, 0.05], scorers) == 0


@pytest.mark.parametrize(
    ("first", "suffices", "chosen"), [(True, True, "a"), (True, False, "c"), (False, True, "c")]
)
def test_the_first_safe_policy_stays_and_else_the_highest_supported_bound(first, suffices, chosen):
    found = {"a": (first, 0), "b": (False, 9), "c": (True, 2), "d": (True, 1)}
    tried = ((name, Safety(*each, None, None)) for name, each in found.items())
    assert safest(tried, lambda *_: suffices)[0] == chosen
