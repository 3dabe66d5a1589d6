"""Each estimator, against exact values on a small noisy maze."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge.domains.enumeration import finite_model
from basisforge.estimation.behaviour import estimate_support, unsupported_share
from basisforge.estimation.logged_value import logged_interval
from basisforge.estimation.off_policy import Logged
from basisforge.estimation.stitching import Stitching
from basisforge.features.screening import screened_inputs
from basisforge.policy.support import Support
from basisforge.solvers.dynamic_programming import policy_values
from basisforge.solvers.training import Training

GAMMA, RNG = 0.8, np.random.default_rng
MAZE = basisforge.make_simulator("maze", layout=["S..", ".#G"], noise=0.3, horizon=1000)
MODEL = finite_model(MAZE)


def exact(policy):
    return policy_values(MODEL, np.eye(4)[policy.choose(MODEL.states, MODEL.legal)], GAMMA, 200)[0]


@pytest.fixture(scope="module")
def sample():
    return basisforge.collect(MAZE, episodes=6000, collector="random")


@pytest.fixture(scope="module")
def policy(sample):
    return basisforge.FixedBasis(basis="indicators", gamma=GAMMA).fit(sample)


@pytest.mark.parametrize("probabilities", ["logged", "estimated"])
@pytest.mark.parametrize("estimator", ["fitted_q", "importance", "doubly_robust"])
def test_an_estimate_is_near_the_exact_value(sample, policy, estimator, probabilities):
    data = sample if probabilities == "logged" else replace(sample, probabilities=None)
    logged = Logged(Training(data, GAMMA), estimate_support(data, RNG(0)), RNG(0))
    assert getattr(logged, estimator)(policy).mean() == pytest.approx(exact(policy), abs=0.02)
    assert exact(policy) > data.returns(GAMMA).mean() + 0.25


def test_stitching_is_near_the_exact_value_and_needs_no_jumps(sample, policy):
    values, exact_share = Stitching(sample, GAMMA, 50, RNG(0)).rebuild(policy)
    assert values.mean() == pytest.approx(exact(policy), abs=0.06)
    assert exact_share == 1


def test_the_effective_sample_size_counts_the_episodes_that_follow_the_policy():
    frame = pl.DataFrame(
        {
            "x": 0,
            "action": [0, 0, 1, 2] * 25,
            "reward": [1, 1, 0, 0] * 25,
            "done": 1,
            "propensity": 0.5,
        }
    )
    data = basisforge.read_transitions(frame)
    logged = Logged(Training(data, 1), estimate_support(data, RNG(0)), RNG(0))
    assert logged.weights(basisforge.FixedBasis().fit(data)).sample_size == pytest.approx(50)


def test_the_logs_own_value_goes_on_past_a_time_limit():
    cut = basisforge.collect(MAZE, episodes=4000, collector="random", horizon=5)
    truth = policy_values(MODEL, MODEL.legal / MODEL.legal.sum(axis=1, keepdims=True), 0.95, 500)[0]
    assert logged_interval(cut, 0.95, RNG(0)).value == pytest.approx(truth, abs=0.03)
    assert cut.returns(0.95).mean() < truth - 0.2


@pytest.mark.parametrize(
    "estimator", ["auto", "fitted-q", "doubly-robust", "importance", "stitching"]
)
def test_mhpi_and_the_encoder_choose_with_each_estimator(sample, policy, estimator):
    options = {"gamma": GAMMA, "estimator": estimator}
    for learner in (
        basisforge.MHPI(proposals=5, **options),
        basisforge.LinearEncoder(k=[1, 3], **options),
    ):
        assert exact(learner.fit(sample.thinned(4000))) == pytest.approx(exact(policy), abs=0.02)


def test_the_verdict_holds_the_truth_for_a_good_policy_and_for_a_bad_one(sample, policy):
    fresh = basisforge.collect(MAZE, episodes=1000, collector="random", seed=1)
    for judged, word in ((policy, "better"), (replace(policy, weights=-policy.weights), "worse")):
        verdict = basisforge.judge(judged, fresh)
        assert verdict.verdict == word
        assert verdict.estimate.low <= exact(judged) <= verdict.estimate.high


def drifting_log(seed, effect, episodes=80, noise_columns=0):
    """A level that should stay near zero, and two actions that push it by `effect`."""
    rng = RNG(seed)
    actions = rng.integers(2, size=(episodes, 25))
    level = rng.normal(size=(episodes, 26))
    for t in range(25):
        level[:, t + 1] = (
            0.8 * level[:, t] + effect * (2 * actions[:, t] - 1) + 0.3 * level[:, t + 1]
        )
    columns = {"episode": np.repeat(range(episodes), 25), "level": level[:, :-1].ravel()}
    columns |= {f"noise {i}": rng.normal(size=episodes * 25) for i in range(noise_columns)}
    return pl.DataFrame(
        columns | {"action": actions.ravel(), "reward": -(level[:, 1:].ravel() ** 2), "done": 0}
    )


def fit_and_judge(frame):
    log = basisforge.read_transitions(frame)
    kept, held_out = basisforge.split(log, 0)
    policy = basisforge.Auto(gamma=0.9).fit(kept)
    return policy, basisforge.judge(policy, held_out, log)


def test_where_actions_do_nothing_no_policy_is_called_better():
    assert [fit_and_judge(drifting_log(seed, 0))[1].verdict for seed in range(6)].count(
        "better"
    ) == 0


def test_irrelevant_columns_are_screened_out_and_the_gain_is_found():
    frame = drifting_log(0, 0.5, noise_columns=8)
    assert screened_inputs(basisforge.read_transitions(frame)).column.tolist() == [0, 0]
    policy, verdict = fit_and_judge(frame)
    assert verdict.verdict == "better"
    assert [policy.act([level, *[0] * 8]) for level in (-1, 1)] == [1, 0]


@pytest.mark.parametrize("unit", [1e-9, 1e150])
def test_a_columns_unit_does_not_change_the_policy(unit):
    frames = drifting_log(1, 0.5), drifting_log(1, 0.5).with_columns(pl.col("level") * unit)
    logs = list(map(basisforge.read_transitions, frames))
    choices = [basisforge.Auto(gamma=0.9).fit(log).choose(log.observations) for log in logs]
    assert np.mean(choices[0] == choices[1]) > 0.99


def test_an_action_without_support_is_not_chosen_or_backed_up():
    # Every reward is negative, so an untried action's value of zero looks best.
    rows = [
        {"episode": e, "x": x, "action": "ab"[x], "reward": -1, "done": x}
        for e in range(50)
        for x in (0, 1)
    ]
    log = basisforge.read_transitions(pl.DataFrame(rows))
    pessimistic, free = (basisforge.FixedBasis(gamma=1, support=s).fit(log) for s in (None, 0))
    assert [pessimistic.act({"x": x}) for x in (0, 1)] == ["a", "b"]
    assert [free.act({"x": x}) for x in (0, 1)] == ["b", "a"]
    assert pessimistic.values(np.zeros((1, 1)))[0, 0] == pytest.approx(-2, abs=0.01)
    assert basisforge.judge(free, log).verdict == "cannot_tell"


def test_mhpi_can_add_its_rollouts_to_the_sample():
    maze = basisforge.make_simulator("maze")
    policy = basisforge.MHPI(proposals=40, reuse_rollouts=5).fit(basisforge.collect(maze), maze)
    assert policy.diagnostics["added_steps"] >= 5 * 20
    assert basisforge.simulate(policy, maze, 1).terminated.all()


@pytest.mark.parametrize(("chance", "share"), [(0.0, 1), (0.1, 0)])
def test_an_action_counts_as_untried_only_if_the_log_did_not_try_it(chance, share):
    rng = RNG(0)
    x = rng.random(4000)
    steps = {"x": x, "action": np.where(x > 0.9, 1, rng.random(4000) < chance), "reward": 1.0}
    log = basisforge.read_transitions(pl.DataFrame(steps | {"terminated": True}))
    pessimistic = Support(
        None, np.zeros((2, 0)), np.array([1.0, 0.0]), 0.1
    )  # it extra_errors action 1 anywhere
    policy = basisforge.FixedBasis(support=0).fit(log)
    second = np.zeros(policy.weights.shape)
    second[1, :5] = 1  # the policy takes action 1 where x is below a half
    found = unsupported_share(replace(policy, weights=second), pessimistic, log, log, 1)
    assert found == pytest.approx(share / 2, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_policy_that_leaves_the_log_in_half_its_episodes_is_not_called_better(seed):
    rng = RNG(seed)
    x = rng.random((6000, 3))
    action = (x[:, 0] > 0.5) & (rng.random(6000) < 0.5)
    steps = {"action": 1 * action, "reward": action + rng.normal(0, 0.3, 6000), "terminated": True}
    log = basisforge.read_transitions(pl.DataFrame(x).with_columns(**steps))
    training, held_out = basisforge.split(log, 0)
    always = basisforge.FixedBasis(basis="polynomial", degree=1, support=0).fit(training)
    verdict = basisforge.judge(always, held_out, log)
    assert verdict.verdict == "cannot_tell"
    assert verdict.evidence["unsupported_share"] == pytest.approx(0.5, abs=0.1)
