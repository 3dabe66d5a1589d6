"""Each estimator, against exact values on a small noisy maze."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge.domains.enumeration import finite_model
from basisforge.estimation.estimator import ESTIMATORS
from basisforge.estimation.importance import ImportanceSampling
from basisforge.estimation.model_rollouts import ModelRollouts
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.estimation.screening import input_scores, standardised
from basisforge.features.lines import Line
from basisforge.features.lines import Test as LineTest
from basisforge.policy.card import Card
from basisforge.solvers.dynamic_programming import policy_values

GAMMA, RNG = 0.8, np.random.default_rng
MAZE = basisforge.make_simulator("maze", layout=["S..", ".#G"], noise=0.3, horizon=1000)
MODEL = finite_model(MAZE)
RANDOM = MODEL.legal / MODEL.legal.sum(axis=1, keepdims=True)
ON_ANY_LOG = sorted(ESTIMATORS.entries.keys() - {"model"})


def exact(policy, gamma=GAMMA, horizon=200):
    shares = np.eye(4)[policy.choose(MODEL.states, MODEL.legal)]
    return policy_values(MODEL, shares, gamma, horizon)[0]


@pytest.fixture(scope="module")
def sample():
    return basisforge.collect(MAZE, episodes=4000, collector="random")


@pytest.fixture(scope="module")
def policy(sample):
    return basisforge.FixedBasis(basis="indicators", gamma=GAMMA).fit(sample)


@pytest.mark.parametrize("probabilities", ["logged", "estimated"])
@pytest.mark.parametrize("name", ON_ANY_LOG)
def test_an_estimate_is_near_the_exact_value(sample, policy, name, probabilities):
    data = sample if probabilities == "logged" else replace(sample, probabilities=None)
    terms = ESTIMATORS.load(name)(Nuisances(data, GAMMA, RNG(0)))(policy)
    assert terms.mean() == pytest.approx(exact(policy), abs=0.06 if len(terms) < 4000 else 0.02)
    assert exact(policy) > data.returns(GAMMA).mean() + 0.25


def test_the_effective_sample_size_counts_the_episodes_that_follow_the_policy():
    steps = {"x": 0, "action": [0, 0, 1, 2] * 25, "reward": [1, 1, 0, 0] * 25}
    data = basisforge.read_transitions(pl.DataFrame(steps | {"done": 1, "propensity": 0.5}))
    weights = ImportanceSampling(Nuisances(data, 1, RNG(0))).weights(
        basisforge.FixedBasis().fit(data)
    )
    assert weights.sample_size == pytest.approx(50)


@pytest.mark.parametrize("estimator", ["auto", *ON_ANY_LOG])
def test_mhpi_and_the_encoder_choose_with_each_estimator(sample, policy, estimator):
    options = {"gamma": GAMMA, "estimator": estimator}
    for learner in (
        basisforge.MHPI(proposals=3, chains=1, max_rules=2, **options),
        basisforge.LinearEncoder(k=[1, 3], **options),
    ):
        assert exact(learner.fit(sample.thinned(4000))) == pytest.approx(exact(policy), abs=0.02)


def test_the_verdict_holds_the_truth_for_a_good_policy_a_bad_one_and_their_difference(policy):
    fresh = basisforge.collect(MAZE, episodes=1000, collector="random", seed=2)
    logged, bad = (
        policy_values(MODEL, RANDOM, GAMMA, 200)[0],
        replace(policy, weights=-policy.weights),
    )
    for judged, word in ((policy, "better"), (bad, "worse")):
        verdict = basisforge.evaluate(judged, fresh)
        assert verdict.verdict == word
        assert verdict.estimate.low <= exact(judged) <= verdict.estimate.high
        assert verdict.gain.low <= exact(judged) - logged <= verdict.gain.high
    for source in ({"log": fresh}, {"env": MAZE}):
        gain = basisforge.evaluate(policy, against=bad, **source).gain
        assert 0 < gain.low <= exact(policy) - exact(bad) <= gain.high


@pytest.mark.parametrize(("gamma", "horizon"), [(0.95, 500), (0.9999, 500), (1, 5)])
def test_both_sides_go_on_past_a_time_limit_or_undiscounted_both_stop_there(policy, gamma, horizon):
    cut = basisforge.collect(MAZE, episodes=4000, collector="random", horizon=5)
    verdict = basisforge.evaluate(policy, cut, gamma=gamma)
    logged = policy_values(MODEL, RANDOM, gamma, horizon)[0]
    assert verdict.logged.value == pytest.approx(logged, abs=0.03)
    assert verdict.gain.value == pytest.approx(exact(policy, gamma, horizon) - logged, abs=0.05)


def test_mhpi_can_add_its_rollouts_to_the_sample():
    maze = basisforge.make_simulator("maze")
    policy = basisforge.MHPI(proposals=40, rounds=1, round_episodes=5).fit(
        basisforge.collect(maze), maze
    )
    assert policy.diagnostics["added_steps"] >= 5 * 20
    assert basisforge.simulate(policy, maze, 1).terminated.all()


def test_an_inputs_score_is_its_robust_z_score_as_it_is_or_cut_at_a_quartile():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=500), rng.random(500) < 0.2, np.ones(500)])
    target = standardised(values[:, :1] ** 2 + values[:, 1:2] + rng.normal(size=(500, 1)))

    def z(form):
        form = standardised(1.0 * form)
        return abs(form @ target[:, 0]) / max(form**2 @ target[:, 0] ** 2, 500) ** 0.5

    quartiles = np.quantile(values[:, 0], [0.25, 0.5, 0.75], method="lower")
    bent = max(z(values[:, 0] > cut) for cut in quartiles)
    expected = [max(bent, z(values[:, 0])), z(values[:, 1]), 0]
    np.testing.assert_allclose(input_scores(values, target)[0], expected, atol=1e-6)


def test_a_model_of_cartpole_tells_a_growing_swing_from_a_balance():
    cart = basisforge.make_simulator(gymnasium="CartPole-v1")
    sample = basisforge.collect(cart, steps=10_000, collector="random", seed=1)
    model = ModelRollouts(Nuisances(sample, 0.99, np.random.default_rng(0)))
    swinging = Line((LineTest(3, ">=", (-0.05,), ((3, 1), (1, 0.7))),), 1), Line((), 0)
    balancing = Line((LineTest(2, ">=", (0.0,), ((2, 1), (3, 0.1))),), 1), Line((), 0)
    for lines in (swinging, balancing):
        card = Card.of(sample.schema, lines, 0.99)
        truth = basisforge.simulate(card, cart, 30).values.mean()
        assert (truth > 99) == (lines is balancing)
        assert model(card)[-30:].mean() == pytest.approx(truth, abs=4)
