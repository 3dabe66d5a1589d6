"""The encoder paper's results, checked on small decision processes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge.simulation.model_errors import Expected, LinearModel, bellman_error

GAMMA = 0.9
SEEDS = st.integers(0, 1000)


def random_process(seed, states=6, actions=2):
    """Return P^π over state-action pairs for a random policy, and the rewards."""
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.ones(states), states * actions)
    policy = np.eye(actions)[rng.integers(actions, size=states)]
    return (moves[:, :, None] * policy).reshape(states * actions, -1), rng.normal(size=len(moves))


def exact(features, moves, rewards):
    return Expected(features, moves @ features, rewards, np.ones(len(rewards)))


def fixed_point(sample):
    system = sample.features.T @ (sample.features - GAMMA * sample.next_features)
    return np.linalg.solve(system, sample.features.T @ sample.rewards)


def random_sample(seed):
    return exact(np.random.default_rng(seed + 1).normal(size=(12, 4)), *random_process(seed))


@given(SEEDS)
def test_lemma_2_the_linear_models_solution_is_the_linear_fixed_point(seed):
    sample = random_sample(seed)
    assert LinearModel.fitted(sample).weights(GAMMA) == pytest.approx(fixed_point(sample))


@given(SEEDS)
def test_theorem_3_the_bellman_error_is_reward_error_plus_weighted_feature_error(seed):
    sample = random_sample(seed)
    model, weights = LinearModel.fitted(sample), fixed_point(sample)
    parts = model.reward_error(sample) + GAMMA * model.feature_error(sample) @ weights
    assert bellman_error(sample, weights, GAMMA) == pytest.approx(parts)
    assert np.abs(parts).max() > 0.01


@given(SEEDS)
def test_theorem_7_a_predictively_optimal_linear_encoder_has_no_bellman_error(seed):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.ones(2), 12) @ rng.dirichlet(np.ones(12), 2)
    raw, rewards = rng.normal(size=(12, 12)), rng.normal(size=12)
    outcomes = np.c_[moves @ raw, rewards]
    features = raw @ np.linalg.solve(raw, np.linalg.svd(outcomes)[0][:, :3])
    assert features @ np.linalg.lstsq(features, outcomes)[0] == pytest.approx(outcomes)
    sample = exact(features, moves, rewards)
    assert bellman_error(sample, fixed_point(sample), GAMMA) == pytest.approx(
        np.zeros(12), abs=1e-8
    )


def test_theorem_8_a_nonlinear_encoder_can_decode_perfectly_and_still_be_wrong():
    # A cycle of four states whose one raw feature is 0, 1, 2, 3, and a reward in the first.
    moves = np.roll(np.eye(4), 1, axis=1)
    raw = np.arange(4.0)
    rewards = np.eye(4)[0]
    features = np.c_[(raw + 1) % 4, raw == 0]
    assert np.array_equal(features, np.c_[moves @ raw, rewards])
    sample = exact(features, moves, rewards)
    assert np.abs(bellman_error(sample, fixed_point(sample), GAMMA)).max() > 0.1


def test_example_1_perfect_action_models_do_not_make_the_value_linear():
    x = np.linspace(-1, 1, 10)
    for rewards in (x, -x):
        sample = exact(x[:, None], np.eye(10), rewards)
        model = LinearModel.fitted(sample)
        assert np.abs(np.c_[model.reward_error(sample), model.feature_error(sample)]).max() < 1e-12
    optimal = np.zeros(10)
    for _ in range(500):
        optimal = np.maximum(x, -x) + GAMMA * optimal
    assert optimal == pytest.approx(np.abs(x) / (1 - GAMMA))
    assert np.linalg.lstsq(x[:, None], optimal)[1] == pytest.approx(optimal @ optimal)


def test_a_policys_errors_vanish_with_indicators_and_obey_theorem_3_without(exhaustive):
    _, sample = exhaustive(basisforge.make_simulator("maze", noise=0.2), 60)
    options = {"gamma": GAMMA, "ridge": 1e-9, "iterations": 100}
    table = basisforge.FixedBasis(basis="indicators", **options).fit(sample)
    errors = basisforge.model_errors(table, sample, sample)
    assert max(errors.reward, errors.bellman, errors.per_feature.max()) < 1e-7
    errors = basisforge.model_errors(basisforge.FixedBasis(**options).fit(sample), sample, sample)
    assert errors.reward > 0.01
    assert errors.per_feature.shape == (4, 22)
    assert (
        abs(errors.reward - errors.feature) - 0.01 < errors.bellman < errors.reward + errors.feature
    )
