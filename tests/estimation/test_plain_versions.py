"""Each estimator against a plain version of its formula, and with one model wrong on purpose."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import basisforge
from basisforge.estimation.aipw import AIPW
from basisforge.estimation.assessment import variance_shortfall
from basisforge.estimation.checks import disagreement, per_decision_terms, thinly_checked
from basisforge.estimation.double_rl import DoubleRL, double_rl_terms
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.features.lines import Line
from basisforge.policy.card import Card

RNG, ROWS, GAMMA = np.random.default_rng, 8000, 0.9


def always(data, action):
    return Card.of(data.schema, (Line((), action),))


def confounded(logged=False):
    """Action 1 adds 1, so always taking it is worth 1. The log takes it where x is high."""
    rng = RNG(0)
    x = rng.uniform(-1, 1, ROWS)
    action = 1 * (rng.random(ROWS) < (chance := expit(2 * x)))
    table = {"x": x, "action": action, "reward": 3 * x + action + rng.normal(0, 0.5, ROWS)}
    table |= {"propensity": np.where(action, chance, 1 - chance)} if logged else {}
    return basisforge.read_transitions(pl.DataFrame(table), one_step=True)


def aipw(nuisances):
    every = np.ones(ROWS, bool)
    return AIPW(nuisances).assess(always(nuisances.data, 1), every, every).terms


def test_aipw_is_the_published_score_with_the_logged_probabilities_as_they_are():
    nuisances = Nuisances(data := confounded(logged=True), 1, RNG(0))
    ones = np.ones(len(data.observations), int)
    means = (nuisances.baseline + nuisances.expected_rewards(ones))[data.state]
    plain = [
        mean + (reward - mean) / chance if action == 1 else mean
        for mean, reward, chance, action in zip(
            means, data.rewards, data.probabilities, data.actions, strict=True
        )
    ]
    np.testing.assert_allclose(aipw(nuisances), plain, atol=1e-9)


@pytest.mark.parametrize("wrong", [["outcomes"], ["propensities"], ["outcomes", "propensities"]])
def test_aipw_survives_either_wrong_model_but_not_both(wrong):
    nuisances = Nuisances(data := confounded(), 1, RNG(0))
    blind = Nuisances(replace(data, observations=0 * data.observations), 1, RNG(0))
    if "outcomes" in wrong:
        nuisances.outcomes, nuisances.cases = blind.outcomes, blind.cases
    if "propensities" in wrong:
        nuisances.propensities = blind.propensities
    assert (abs(aipw(nuisances).mean() - 1) < 0.1) == (len(wrong) == 1)


def test_no_reward_reaches_its_own_prediction():
    data = confounded()
    before = Nuisances(data, 1, RNG(0))
    own = np.flatnonzero(before.folds[data.state] == 0)
    rewards = data.rewards.copy()
    rewards[own] = rewards[own[::-1]]  # which leaves the overall mean as it was
    after = Nuisances(replace(data, rewards=rewards), 1, RNG(0))
    ones = np.ones(len(data.observations), int)
    moved = np.abs(before.expected_rewards(ones) - after.expected_rewards(ones))[data.state]
    assert moved[own].max() < 1e-9 < 0.1 < moved.max()


MOVES = RNG(1).dirichlet(np.full(5, 0.5), (5, 2))
MEANS, HABIT = RNG(2).normal(size=(5, 2)), np.linspace(0.25, 0.75, 5)
VALUES = np.linalg.solve(np.eye(5) - GAMMA * MOVES[:, 1], MEANS[:, 1])  # of always taking action 1


def walk(blur=0.0, episodes=1000, steps=10):
    """Five states, of which every episode starts in the first."""
    rng, state, parts = RNG(3), np.zeros(episodes, int), []
    seen = state + blur * rng.random(episodes)
    for step in range(steps):
        action = 1 * (rng.random(episodes) < HABIT[state])
        reward = MEANS[state, action] + rng.normal(0, 0.3, episodes)
        state = (rng.random((episodes, 1)) > MOVES[state, action].cumsum(axis=1)[:, :-1]).sum(
            axis=1
        )
        following = state + blur * rng.random(episodes)
        row = {"episode": range(episodes), "step": step, "x": seen, "next_x": following}
        parts.append(pl.DataFrame(row | {"action": action, "reward": reward}))
        seen = following
    return basisforge.read_transitions(pl.concat(parts), ends="truncated")


def states(data):
    return data.observations[:, 0].astype(int)


def true_weights(data):
    visits = np.linalg.solve(np.eye(5) - GAMMA * MOVES[:, 1].T, np.eye(5)[0])
    at = states(data)[data.state]
    return visits[at] * data.actions / np.bincount(at, data.actions)[at]


def test_the_table_gives_the_value_of_the_model_of_counts():
    data, counts, sums = walk(), np.zeros((5, 5)), np.zeros(5)
    for step in np.flatnonzero(data.actions == 1):
        counts[state := states(data)[data.state[step]], states(data)[data.next_state[step]]] += 1
        sums[state] += data.rewards[step]
    plain = np.linalg.solve(np.diag(counts.sum(axis=1)) - GAMMA * counts, sums)[0]
    estimator = DoubleRL(Nuisances(data, GAMMA, RNG(0)))
    assert "table" in estimator.method
    assert estimator(always(data, 1)).mean() == pytest.approx(plain, abs=1e-6)


def test_double_rl_is_the_start_value_and_the_weighted_td_errors():
    data = walk(episodes=50)
    values, weights = RNG(0).normal(size=len(data.observations)), RNG(1).random(len(data))
    plain = values[data.state[data.first_steps]]
    for step, (before, after) in enumerate(zip(data.state, data.next_state, strict=True)):
        error = data.rewards[step] + GAMMA * values[after] - values[before]
        plain[data.episode[step]] += 50 * weights[step] * error
    found = double_rl_terms(Nuisances(data, GAMMA, RNG(0)), values, weights, 50)
    np.testing.assert_allclose(found, plain)


@pytest.mark.parametrize("wrong", [[], ["values"], ["weights"], ["values", "weights"]])
def test_double_rl_on_forests_survives_either_wrong_model_but_not_both(wrong):
    nuisances = Nuisances(data := walk(blur=0.9), GAMMA, RNG(0))
    values, weights, _ = DoubleRL(nuisances).fitted(np.ones(len(data.observations), int))
    assert np.corrcoef(weights, true_weights(data))[0, 1] > 0.9
    values = 0 * values if "values" in wrong else values
    weights = (
        data.actions / nuisances.probabilities * weights.mean() if "weights" in wrong else weights
    )
    found = double_rl_terms(nuisances, values, weights, data.episodes).mean()
    assert (abs(found - VALUES[0]) < 0.3) == (len(wrong) < 2)


def test_the_per_decision_check_is_jiang_and_lis_recursion():
    data = walk(episodes=50)
    values = RNG(0).normal(size=len(data.observations))
    ratios, plain = data.actions / HABIT[states(data)[data.state]], []
    for steps in np.split(np.arange(len(data)), 50):
        later = values[data.next_state[steps[-1]]]
        for step in steps[::-1]:
            own = values[data.state[step]]
            later = own + ratios[step] * (data.rewards[step] + GAMMA * later - own)
        plain.append(later)
    found = per_decision_terms(Nuisances(data, GAMMA, RNG(0)), values, ratios)
    np.testing.assert_allclose(found, plain, atol=1e-9)


def test_two_estimates_stretch_an_interval_only_if_they_differ_beyond_chance():
    nuisances, every = Nuisances(walk(), GAMMA, RNG(0)), np.ones(1000, bool)
    terms, others = RNG(0).normal(size=(2, 1000))
    assert disagreement(nuisances, terms, others, every) == (0, 0)
    assert disagreement(nuisances, terms, others + 1, every) == (0, pytest.approx(1.1, abs=0.1))


def test_negative_weights_and_one_weighty_step_stretch_an_interval():
    errors = np.r_[np.tile([-1.0, 1.0], 49), -7, 2]
    assert thinly_checked(np.full(100, 0.01), errors) == (0, 0)
    assert thinly_checked(np.r_[0.5, np.full(99, 0.005)], errors) == (3.5, 1)
    extrapolating = np.r_[np.full(80, 0.0175), np.full(20, -0.02)]
    assert thinly_checked(extrapolating, errors) == pytest.approx([0.3 * errors.std()] * 2)


def test_weighty_steps_that_missed_a_rare_outcome_get_the_variance_of_all_steps():
    errors, weights = np.r_[np.zeros(99), 10.0], np.r_[np.full(4, 0.25), np.zeros(96)]
    assert variance_shortfall(weights, errors) == pytest.approx(1 / 4**0.5)
    assert variance_shortfall(np.full(100, 0.01), errors) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("log", [confounded, walk, lambda: walk(0.9, 300)])
def test_a_policy_ties_exactly_with_another_that_chooses_alike(log):
    data = log()
    verdict = basisforge.evaluate(always(data, 1), data, gamma=GAMMA, against=lambda _: 1)
    assert (verdict.verdict, tuple(verdict.gain)) == ("cannot_tell", (0, 0, 0))


def test_an_estimate_does_not_depend_on_what_was_estimated_before_it():
    data = walk(0.9, 300)
    fresh, used = (DoubleRL(Nuisances(data, GAMMA, RNG(0))) for _ in range(2))
    used(always(data, 0))
    np.testing.assert_array_equal(fresh(always(data, 1)), used(always(data, 1)))
