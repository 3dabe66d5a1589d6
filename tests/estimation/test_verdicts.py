"""Verdicts on logs whose truth is known. benchmarks/calibration.py is the larger study."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import basisforge
from basisforge.features.screening import screened_inputs
from basisforge.foundation.intervals import Interval, robust_interval

PROCESSES = runpy.run_path(Path(__file__).with_name("known_logs.py"))["PROCESSES"]
RNG = np.random.default_rng


def advice(policy):
    return lambda rows: basisforge.predict(policy, rows)["recommended_action"]


@pytest.mark.parametrize("name", ["triage", "titration", "queue", "tutor", "docking", "lending"])
def test_fit_finds_a_gain_and_its_interval_holds_the_truth(name):
    process = PROCESSES[name]
    result = basisforge.fit(process.log(0), process.gamma)
    assert result.verdict.verdict == "better"
    assert (
        result.verdict.gain.low <= process.gain(advice(result.policy)) <= result.verdict.gain.high
    )
    assert result.policy.provenance["steps"] == result.summary["reading"]["transitions"]


@pytest.mark.parametrize("name", ["triage", "titration", "tutor", "docking"])
def test_where_actions_do_nothing_a_confounded_log_makes_no_claim(name):
    process = PROCESSES[f"{name}, idle"]
    verdict = basisforge.fit(process.log(0), process.gamma).verdict
    assert verdict.verdict == "cannot_tell"
    assert verdict.gain is None or verdict.gain.low <= 0 <= verdict.gain.high


def test_intervals_for_a_fixed_rule_are_centred_on_the_truth_and_as_wide_as_their_scatter():
    process = PROCESSES["triage"]

    def rule(patient):
        return "ward" if patient["age"] > 60 else "home"

    truth = process.gain(advice(rule))
    gains = [basisforge.evaluate(rule, process.log(seed).head(2000)).gain for seed in range(12)]
    scores = [(gain.value - truth) / (gain.high - gain.value) * 1.96 for gain in gains]
    assert abs(np.mean(scores)) < 0.75
    assert 0.5 < np.std(scores) < 1.4


def test_a_log_that_follows_a_rule_gets_no_interval_and_its_columns_are_named():
    verdict = basisforge.fit(PROCESSES["lending, by rule"].log(0)).verdict
    assert (verdict.verdict, verdict.gain, verdict.estimate) == ("cannot_tell", None, None)
    assert all(words in verdict.reason for words in ("fixed rule", "'income'", "'debt'"))


def partly_by_rule(seed):
    """Below an x of a half the action is never taken. Above it, it pays where y is high."""
    rng = RNG(seed)
    x, y, z = rng.random((3, 6000))
    action = (x > 0.5) & (rng.random(6000) < 0.5)
    reward = action * (2 * y - 0.6) + rng.normal(0, 0.3, 6000)
    return pl.DataFrame({"x": x, "y": y, "z": z, "action": 1 * action, "reward": reward, "done": 1})


@pytest.mark.parametrize("seed", range(2))
def test_a_policy_that_does_what_the_log_never_tried_is_refused_with_the_region(seed):
    verdict = basisforge.evaluate(lambda _: 1, partly_by_rule(seed))
    assert (verdict.verdict, verdict.gain) == ("cannot_tell", None)
    assert "where x <= 0.5" in verdict.reason
    assert verdict.evidence["unsupported_share"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("learner", ["auto", "mhpi"])
def test_a_learner_keeps_to_the_rule_where_there_is_one_and_improves_the_rest(learner):
    result = basisforge.fit(partly_by_rule(0), learner=learner)
    cases = [(0.2, 0.9), (0.45, 0.9), (0.7, 0.9), (0.7, 0.1)]
    assert [result.policy.act([x, y, 0.5]) for x, y in cases] == [0, 0, 1, 0]
    assert result.verdict.verdict == "better"
    assert result.verdict.single_action.action == 0


def test_a_model_that_no_step_can_check_gives_a_prediction_and_no_interval():
    rng, (episode, step) = RNG(0), np.divmod(np.arange(3000), 10)
    action = rng.integers(2, size=3000)
    moves = (2 * action - 1.0).reshape(-1, 10)
    level = (moves.cumsum(axis=1) - moves + rng.random((300, 1))).ravel()
    steps = {"episode": episode, "level": level, "next_level": level + moves.ravel(), "step": step}
    log = pl.DataFrame(steps | {"action": action, "reward": level, "done": 0})
    verdict = basisforge.evaluate(lambda _: 1, log, gamma=0.98)  # far above any logged level
    assert (verdict.verdict, verdict.gain, verdict.estimate) == ("cannot_tell", None, None)
    assert "95%" not in verdict.reason
    assert verdict.prediction > 0


def test_a_constant_in_the_rewards_and_idle_columns_change_little():
    process = PROCESSES["titration"]
    log = process.log(1)
    idle = pl.DataFrame(RNG(0).random((len(log), 80)))
    variants = log, log.with_columns(pl.col("reward") + 1000), log.with_columns(idle)
    results = [basisforge.fit(each, process.gamma) for each in variants]
    plain, shifted, wide = (advice(result.policy)(variants[2]) for result in results)
    # Rounding errors may tip the search to another card that is as good.
    assert min((plain == shifted).mean(), (plain == wide).mean()) > 0.9
    for result in results[1:]:
        assert result.verdict.gain.value == pytest.approx(results[0].verdict.gain.value, abs=0.3)


def drifting_log(seed, noise_columns=0):
    """A level that should stay near zero, and two actions that push it."""
    rng = RNG(seed)
    actions, level = rng.integers(2, size=(80, 25)), rng.normal(size=(80, 26))
    for t in range(25):
        level[:, t + 1] = 0.8 * level[:, t] + actions[:, t] - 0.5 + 0.3 * level[:, t + 1]
    columns = {"episode": np.repeat(range(80), 25), "level": level[:, :-1].ravel()}
    columns |= {f"noise {i}": rng.normal(size=2000) for i in range(noise_columns)}
    rewards = -(level[:, 1:].ravel() ** 2)
    return pl.DataFrame(columns | {"action": actions.ravel(), "reward": rewards, "done": 0})


def test_irrelevant_columns_are_screened_out_and_the_gain_is_found():
    frame = drifting_log(0, noise_columns=8)
    assert screened_inputs(basisforge.read_transitions(frame)).column.tolist() == [0, 0]
    result = basisforge.fit(frame, 0.9)
    assert result.verdict.verdict == "better"
    assert [result.policy.act([level, *[0] * 8]) for level in (-1, 1)] == [1, 0]


@pytest.mark.parametrize("unit", [1e-9, 1e150])
def test_a_columns_unit_does_not_change_the_policy(unit):
    frames = drifting_log(1), drifting_log(1).with_columns(pl.col("level") * unit)
    logs = list(map(basisforge.read_transitions, frames))
    choices = [basisforge.Auto(gamma=0.9).fit(log).choose(log.observations) for log in logs]
    assert np.mean(choices[0] == choices[1]) > 0.98


def test_an_action_without_support_is_not_chosen_or_backed_up():
    # Every reward is negative, so an untried action's value of zero looks best.
    rows = [
        {"episode": e, "x": x, "action": "ab"[x], "reward": -1, "done": x}
        for e in range(50)
        for x in (0, 1)
    ]
    log = basisforge.read_transitions(pl.DataFrame(rows))
    kept, free = (basisforge.FixedBasis(gamma=1, support=s).fit(log) for s in (None, 0))
    assert [kept.act({"x": x}) for x in (0, 1)] == ["a", "b"]
    assert [free.act({"x": x}) for x in (0, 1)] == ["b", "a"]
    assert kept.values(np.zeros((1, 1)))[0, 0] == pytest.approx(-2, abs=0.01)


def test_the_interval_is_students_for_light_tails_and_wider_for_a_lone_outlier():
    light, heavy = np.linspace(0, 1, 50), np.r_[np.zeros(49), 1]
    for terms, wider in ((light, False), (heavy, True)):
        _, high = stats.ttest_1samp(terms, 0).confidence_interval()
        assert (robust_interval(terms).high > high + 1e-12) == wider
        assert robust_interval(terms).high >= high - 1e-12


@given(st.floats(-1e6, 1e6), st.floats(1e-2, 1e3))
def test_an_interval_is_printed_with_enough_digits_to_tell_its_ends_apart(value, half):
    printed = str(Interval(value, value - half, value + half)).replace(",", "")
    low, high = map(float, printed.partition("(")[2][:-1].split(" to "))
    assert high - low == pytest.approx(2 * half, rel=0.11)


def test_the_logs_own_value_is_its_returns_where_one_episode_is_cut_short():
    """Each episode costs 1 a step until a walk gets far enough, and the last is cut off at once."""
    rng, rows, returns = np.random.default_rng(0), [], []
    for episode in range(40):
        place, first = 0.0, len(rows)
        while place < 10:
            rows.append([episode, place, int(rng.integers(2)), -1.0, False])
            place = abs(place + rng.normal(0.02, 0.7))
        rows[-1][-1] = True
        returns.append(-(1 - 0.99 ** (len(rows) - first)) / 0.01)
    rows += [[40, 0.1 * step, 0, -1.0, False] for step in range(3)]
    log = pl.DataFrame(rows, ["episode", "place", "action", "reward", "terminated"], orient="row")
    logged = basisforge.evaluate(lambda _: 0, log, gamma=0.99).logged
    assert logged.low < np.mean(returns) < logged.high
