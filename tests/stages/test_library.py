"""`fit`, `evaluate` and `predict`, and what every public name promises."""

import doctest
import pydoc
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import basisforge
from basisforge import InputError
from basisforge.learners.catalogue import LEARNERS


@pytest.fixture(scope="module")
def clinic(root):
    return pl.read_csv(root / "data/clinic.csv")


@pytest.fixture(scope="module")
def policy(clinic):
    return basisforge.fit(clinic, 0.95, "lspi").policy


@pytest.fixture(scope="module")
def fresh(root):
    return runpy.run_path(root / "data/make_logs.py")["clinic"](600, seed=9)


@pytest.mark.parametrize("name", basisforge.__all__)
def test_a_public_name_has_an_example_that_runs(name, root, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(root / "data")
    monkeypatch.chdir(tmp_path)
    text = getattr(basisforge, name).__doc__
    example = doctest.DocTestParser().get_doctest(text, {"basisforge": basisforge}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)
    assert name[0].isupper() or ("Args:" in text and "Returns:" in text)


def test_help_on_a_learner_lists_its_options_and_not_pydantics():
    text = pydoc.render_doc(basisforge.MHPI)
    assert "max_rules (12): The most extended features" in text
    assert "model_dump" not in text


@pytest.mark.slow
def test_a_type_checker_sees_the_real_types(root):
    code = "import basisforge; reveal_type(basisforge.fit('log.csv').verdict.reason)"
    command = [sys.executable, "-m", "mypy", "--config-file=", "-c", code]
    assert 'str"' in subprocess.run(command, capture_output=True, text=True, cwd=root).stdout


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda log: basisforge.MHPI(gamma=7), "gamma: Input should be less than"),
        (lambda log: basisforge.make_simulator("maze", nois=1), "Did you mean 'noise'"),
        (lambda log: basisforge.Auto().fit(log), "use `read_transitions` first"),
        (lambda log: basisforge.collect("maze"), "`make_simulator`"),
        (lambda log: basisforge.fit(log, learner="mhip"), "Did you mean 'mhpi'"),
        (lambda log: basisforge.fit(log, ignor=["ward"]), "Did you mean 'ignore'"),
        (
            lambda log: basisforge.fit(log, columns={"action": "step", "reward": "Step"}),
            "two roles",
        ),
        (lambda log: basisforge.evaluate(3, log), "a policy is a Policy"),
        (lambda log: basisforge.evaluate(lambda _: "low", log, gamma=2), "gamma: Input should"),
        (lambda log: basisforge.evaluate(lambda _: "lo", log), "Did you mean 'low'"),
        (lambda log: basisforge.evaluate(lambda row: row["fevr"], log), "Did you mean 'fever'"),
        (lambda log: basisforge.predict("policy.py", log), "is not run"),
    ],
)
def test_a_mistake_is_an_input_error(clinic, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(clinic)


def test_a_two_line_rule_gets_a_verdict_whichever_way_it_treats_a_missing_value(clinic):
    def careless(patient):
        return "high" if patient["creatinine"] < 1.6 else "low"

    def careful(patient):
        return "low" if patient["creatinine"] is None or patient["creatinine"] >= 1.6 else "high"

    one, other = (basisforge.evaluate(rule, clinic, gamma=0.95) for rule in (careless, careful))
    assert one == other
    assert one.verdict == "better"
    assert basisforge.evaluate(lambda _: "low", clinic, against=careful).verdict == "worse"


def test_a_function_is_simulated_as_the_policy_that_it_calls():
    maze = basisforge.make_simulator("maze", noise=0.2)
    learned = basisforge.MHPI(proposals=30).fit(basisforge.collect(maze), maze)
    own, called = (basisforge.simulate(each, maze, 20) for each in (learned, learned.act))
    np.testing.assert_equal(own, called)
    with pytest.raises(InputError, match="chose 0 where only"):
        basisforge.simulate(lambda _: "up", maze)


def test_columns_are_matched_by_name_in_every_judgement(policy, fresh):
    swapped = fresh.select("creatinine", "fever", pl.exclude("creatinine", "fever"))
    expected = basisforge.evaluate(policy, fresh)
    assert basisforge.evaluate(policy, swapped.rename({"fever": "Fever"})).gain == expected.gain
    read = basisforge.read_transitions(swapped)
    assert basisforge.judge(policy, read).estimate.value == pytest.approx(
        expected.estimate.value, abs=0.5
    )
    assert basisforge.effects(policy, read) == basisforge.effects(
        policy, basisforge.read_transitions(fresh)
    )


def test_only_unseen_episodes_judge_a_policy(clinic, fresh):
    policy = basisforge.FixedBasis().fit(basisforge.read_transitions(clinic))
    both = pl.concat([fresh, clinic.with_columns(pl.col("episode") + 600)]).sort("fever")
    assert 570 < basisforge.evaluate(policy, both).evidence["episodes"] <= 600
    assert basisforge.evaluate(policy, clinic).verdict == "cannot_tell"


def test_a_policy_remembers_how_its_log_was_read(tmp_path):
    rng = np.random.default_rng(0)
    level, high = rng.random(900), rng.random(900) < 0.5
    log = pd.DataFrame({"level": level, "note": rng.random(900), "allowed": "low high"})
    log = log.assign(dose=np.where(high, "high", "low"), gain=1.0 * high, who=range(900))
    roles = {"legal_actions": "allowed", "action": "dose", "reward": "gain", "episode": "who"}
    result = basisforge.fit(log, learner="lspi", columns=roles, ignore=["note"], ends="terminated")
    result.save(tmp_path)
    saved = tmp_path / "policy.h5"
    cases = pd.DataFrame({"level": 0.5, "allowed": ["low", "low high"]}, index=[7, 3])
    assert basisforge.predict(saved, cases).recommended_action.to_dict() == {7: "low", 3: "high"}
    assert basisforge.evaluate(saved, log.assign(level=1 - level)).verdict == "better"
    renamed = cases.rename(columns={"allowed": "may"})
    for options, message in [
        ({}, "legal actions in the column 'allowed'"),
        ({"columns": {"legal_actions": "mey"}}, "Did you mean 'may'"),
    ]:
        with pytest.raises(InputError, match=message):
            basisforge.predict(saved, renamed, **options)
    assert set(basisforge.predict(saved, renamed, ignore=["allowed"]).recommended_action) == {
        "high"
    }


def test_predict_keeps_every_row_and_takes_a_function():
    table = pl.DataFrame({"x": [1.0, None, -1.0]})
    advised = basisforge.predict(lambda row: int(row["x"] > 0), table)
    assert advised["recommended_action"].to_list() == [1, 0, 0]
    table = table.with_columns(legal_actions=pl.Series(["a b", "b", "c"]))
    advised = basisforge.predict(lambda row, legal: min(legal), table)
    assert advised["recommended_action"].to_list() == ["a", "b", "c"]


@pytest.mark.parametrize("log", ["clinic.csv", "cartpole.csv"])
def test_any_number_of_cores_gives_the_same_result(log):
    table = pl.read_csv(Path(__file__).parents[2] / "data" / log).filter(pl.col("episode") < 120)
    one, two = (basisforge.fit(table, cores=cores).summary for cores in (1, 2))
    assert one["gain"] is not None
    assert one == two


@pytest.mark.parametrize("learner", LEARNERS.entries)
def test_every_learner_gives_a_policy_when_its_time_is_already_up(learner):
    log = basisforge.read_transitions(Path(__file__).parents[2] / "data/clinic.csv").thinned(1500)
    policy = LEARNERS.load(learner)(seconds=1e-9).fit(log)
    assert set(policy.choose(log.observations)) <= {0, 1, 2}
    if learner == "mhpi":
        assert policy.chain["size"].shape[1] == 1
    if learner == "lspi":
        assert policy.iterations == 1
