import json
import re
import runpy
import shutil

import polars as pl
import pytest
import yaml

import basisforge
from basisforge.planning.planner import make_plan

FILES = {"policy.h5", "policy.py", "summary.json", "report.html"}


@pytest.fixture(scope="module")
def clinic(root):
    return root / "data/clinic.csv"


@pytest.fixture(scope="module")
def out(command, clinic, tmp_path_factory):
    command("fit", clinic, "--out", out := tmp_path_factory.mktemp("fit é"), "--gamma", 0.95)
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_inspect_gives_the_files_own_counts(command, clinic):
    found = json.loads(command("inspect", clinic, "--json").stdout)
    frame = pl.read_csv(clinic)
    ended = frame["terminated"].sum()
    assert (found["episodes"], found["terminated"], found["truncated"]) == (
        1200,
        ended,
        1200 - ended,
    )
    assert found["transitions"] == len(frame)
    assert found["actions"] == ["high", "low", "none"]
    assert (
        "creatinine"
        not in command("inspect", clinic, "--ignore", "Creatinine", "--json").stdout.split(
            '"columns"'
        )[0]
    )


def test_fit_finds_the_rule_that_made_the_log_and_vouches_for_it(out):
    summary = json.loads((out / "summary.json").read_text())
    act = runpy.run_path(out / "policy.py")["act"]
    assert {path.name for path in out.iterdir()} >= FILES
    assert (summary["verdict"], summary["gamma"], summary["evidence"]["episodes"]) == (
        "better",
        0.95,
        pytest.approx(900, abs=30),
    )
    assert summary["logged"]["high"] < summary["estimate"]["low"] < summary["estimate"]["high"]
    doses = [act({"ward": "general", "fever": 39, "creatinine": level}) for level in (0.9, 2.2)]
    assert doses == ["high", "low"]


def test_predict_keeps_the_table_and_adds_the_policys_action(command, out, tmp_path):
    (cases := tmp_path / "cases.csv").write_text(
        "Name;Ward;Fever;Creatinine\n=A1;icu;39,5;0,9\n007;new;38;\n"
    )
    lines = command("predict", out / "policy.h5", cases, "--explain").stdout.splitlines()
    second = basisforge.load_policy(out / "policy.h5").act(
        {"ward": "new", "fever": 38, "creatinine": None}
    )
    assert lines[0] == "Name;Ward;Fever;Creatinine;recommended_action;because"
    assert lines[1].startswith("'=A1;icu;39,5;0,9;high;")
    assert lines[2].startswith(f"007;new;38;;{second};")
    assert (
        "already exists"
        in command("predict", out / "policy.h5", cases, "--out", cases, status=2).stderr
    )


def test_evaluate_on_the_policys_own_log_repeats_the_honest_verdict(command, out, clinic):
    found = json.loads(command("evaluate", out / "policy.h5", "--log", clinic, "--json").stdout)
    assert found["gain"] == json.loads((out / "summary.json").read_text())["gain"]


def test_evaluate_takes_another_log_with_new_labels(command, out, root, tmp_path):
    fresh = runpy.run_path(root / "data/make_logs.py")["clinic"](400, seed=9)
    odd = pl.int_range(pl.len()) % 200 == 0
    fresh = fresh.with_columns(
        pl.when(odd).then(pl.lit("new")).otherwise(name).alias(name) for name in ("ward", "action")
    )
    fresh.select(reversed(fresh.columns)).write_parquet(tmp_path / "fresh.parquet")
    assert (
        "Verdict: better"
        in command("evaluate", out / "policy.h5", "--log", tmp_path / "fresh.parquet").stdout
    )


def test_a_simulator_confirms_what_was_learned_from_the_log(command, root, tmp_path):
    arguments = "--learner", "lspi", "--set", "basis=polynomial", "--env", "CartPole-v1"
    assert (
        "100 fresh episodes"
        in command("fit", root / "data/cartpole.csv", "--out", tmp_path, *arguments).stdout
    )
    found = json.loads(
        command(
            "evaluate", tmp_path / "policy.h5", "--env", "CartPole-v1", "--episodes", 5, "--json"
        ).stdout
    )
    assert found["simulated"]["return"]["value"] > 100


def test_fit_replaces_only_its_own_files_and_a_mistake_leaves_them_whole(
    command, out, clinic, tmp_path
):
    shutil.copytree(out, mine := tmp_path / "mine")
    before = contents(mine)
    (bad := tmp_path / "bad.csv").write_text("x,action,reward,done\n1,a,,1\n")
    message = command("fit", bad, "--out", mine, status=2).stderr
    assert message.startswith(f"Error: {bad}: row 2, column 'reward': the reward is missing.")
    assert contents(mine) == before
    command("fit", clinic, "--out", mine, "--learner", "lspi")
    assert not (mine / "figures/size.png").exists()
    (mine / "policy.py").write_text("my edits")
    assert "did not write it" in command("fit", clinic, "--out", mine, status=2).stderr
    assert (mine / "policy.py").read_text() == "my edits"


@pytest.mark.parametrize("rows", [2, 7, 45])
def test_a_tiny_log_gives_a_policy_and_no_claim(command, clinic, tmp_path, rows):
    pl.read_csv(clinic).head(rows).write_csv(tmp_path / "tiny.csv")
    done = command("fit", tmp_path / "tiny.csv", "--out", tmp_path, "--ends", "terminated")
    assert "cannot_tell" in done.stdout
    assert re.fullmatch(r"(\d+:\d\d .*\n)*", done.stderr)  # nothing but progress


def test_init_writes_a_valid_config_once(command, tmp_path):
    command("init", cwd=tmp_path)
    assert len(make_plan(yaml.safe_load((tmp_path / "config.yaml").read_text())).jobs["learn"]) == 6
    command("init", cwd=tmp_path, status=2)


def test_a_role_given_twice_stops(command, clinic):
    twice = "--column", "action=ward", "--column", "action=action"
    assert "gives 'action' twice" in command("inspect", clinic, *twice, status=2).stderr


def test_a_users_function_is_judged_by_its_name(command, clinic, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def rule(p): return 'high' if p['creatinine'] > 1.6 "
        "else 'none' if p['fever'] < 39 else 'low'"
    )
    assert (
        "Verdict: worse" in command("evaluate", "mine:rule", "--log", clinic, cwd=tmp_path).stdout
    )


def test_two_policies_are_compared_on_a_log(command, out, clinic, tmp_path):
    (tmp_path / "mine.py").write_text("def rule(patient): return 'high'")
    arguments = out / "policy.h5", "--log", clinic, "--against", "mine:rule", "--json"
    found = json.loads(command("evaluate", *arguments, cwd=tmp_path).stdout)
    single = json.loads((out / "summary.json").read_text())["single_action"]
    assert (found["verdict"], single["action"]) == ("better", "high")
    assert found["gain"]["value"] == pytest.approx(single["gain"]["value"], abs=0.5)
