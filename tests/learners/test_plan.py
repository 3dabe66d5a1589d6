"""The plan for each kind of input, and that small flaws in the input leave it as it was."""

import json

import gymnasium as gym
import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge import Auto, InputError, collect, make_simulator, read_transitions

RNG = np.random.default_rng
STATE = ["position", "speed", "angle", "spin"]


def sampled(steps, *domain, **options):
    simulator = make_simulator(*domain, **options)
    return collect(simulator, steps=steps), simulator


def offers():
    rng = RNG(0)
    x, action = rng.normal(size=600), rng.integers(2, size=600)
    return pl.DataFrame({"x": x, "action": action, "reward": action * np.sign(x), "done": 1})


def parts(plan):
    return plan["teacher"], plan["scorer"], plan["estimator"]


ROUTES = {
    "images": (lambda: sampled(200, "pendulum-pixels"), "encoder simulator simulation"),
    "a log of images": (
        lambda: (sampled(200, "pendulum-pixels")[0], None),
        "encoder doubly-robust double-rl",
    ),
    "a grid": (lambda: sampled(500, gymnasium="FrozenLake-v1"), "table table simulation"),
    "control": (lambda: sampled(2000, gymnasium="CartPole-v1"), "network model simulation"),
    "a compiled domain": (lambda: sampled(200, "maze"), "bases simulator simulation"),
    "a log and its simulator": (
        lambda: (read_transitions("data/cartpole.csv"), make_simulator(gymnasium="CartPole-v1")),
        "bases simulator simulation",
    ),
    "single decisions": (lambda: (read_transitions(offers()), None), "advantages advantages aipw"),
    "a deterministic log": (
        lambda: (read_transitions("data/cartpole.csv"), None),
        "bases model checked-model",
    ),
    "a random log": (
        lambda: (read_transitions("data/clinic.csv"), None),
        "advantages advantages double-rl",
    ),
    "a log that repeats": (
        lambda: (sampled(2000, "maze")[0], None),
        "advantages advantages double-rl",
    ),
}


@pytest.mark.parametrize("kind", ROUTES)
def test_each_kind_of_input_gets_its_plan(kind):
    make, expected = ROUTES[kind]
    assert Auto(seed=3).plan(*make())[:3] == tuple(expected.split())


def changed(table, column, rows, value):
    values = table[column].to_numpy().copy()
    values[rows] = value
    return table.with_columns(pl.Series(column, values).fill_nan(None))


FLAWS = {
    "blanks": lambda t: changed(t, "angle", [0, 57, 900], np.nan),
    "a glitch": lambda t: changed(t, "angle", 57, 50.0),
    "an idle number": lambda t: t.with_columns(idle=RNG(0).normal(size=len(t))),
    "an idle label": lambda t: t.with_columns(idle=RNG(0).choice(list("abcdefg"), len(t))),
    "a mask that allows all": lambda t: t.with_columns(legal_actions=pl.lit("0 1")),
    "sensor noise": lambda t: t.with_columns(
        t[name] + RNG(seed).normal(0, 0.03 * t[name].std(), len(t))
        for seed, name in enumerate(STATE)
    ),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_small_flaw_leaves_the_plan(flaw):
    log = read_transitions(FLAWS[flaw](pl.read_csv("data/cartpole.csv")))
    assert parts(basisforge.inspect(log)["plan"]) == ("bases", "model", "checked-model")


def test_noise_in_the_dynamics_is_not_taken_for_a_sensors():
    rng, rows, x = RNG(0), [], 0.0
    for step in range(3000):
        rows.append((step // 30, x, action := rng.integers(2), -(x**2)))
        x = 0.9 * x + action - 0.5 + rng.normal(0, 0.15)
    log = pl.DataFrame(rows, ["episode", "x", "action", "reward"], orient="row")
    assert basisforge.inspect(read_transitions(log, ends="truncated"))["plan"]["scorer"] != "model"


def test_blanks_a_glitch_and_a_mask_together_leave_the_result():
    table = FLAWS["a mask that allows all"](FLAWS["blanks"](pl.read_csv("data/cartpole.csv")))
    result = basisforge.fit(changed(table, "spin", 300, 999.0))
    assert result.verdict.verdict == "better"
    assert basisforge.simulate(result.policy, gym.make("CartPole-v1"), 10).returns.mean() > 480


def test_the_library_the_command_and_the_workflow_state_one_plan(command, workflow, tmp_path):
    offers().write_csv(log := tmp_path / "log.csv")
    plan = basisforge.inspect(read_transitions(log))["plan"]
    printed = command("fit", log, "--out", tmp_path / "out").stdout
    experiment = {"source": {"log": str(log)}, "methods": {"m": {"learner": "auto"}}}
    workflow(tmp_path, {"experiments": {"e": experiment}})
    assert json.loads((tmp_path / "out/summary.json").read_text())["plan"] == plan
    pages = (tmp_path / page for page in ("out/report.html", "results/report.html"))
    for text in (printed, command("inspect", log).stdout, *(page.read_text() for page in pages)):
        assert plan["sentence"] in " ".join(text.split())


def test_a_learner_and_fit_learn_the_same_policy_in_a_simulator():
    sample, lake = sampled(500, gymnasium="FrozenLake-v1", options={"is_slippery": False})
    policy = Auto(budget=1000).fit(sample, lake)
    assert policy == basisforge.fit(sample, env=lake, settings={"budget": 1000}).policy
    assert policy != basisforge.FixedBasis().fit(sample)
    assert Auto().plan(sample, lake).teacher == policy.provenance["plan"]["teacher"] == "table"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"teacher": "bases"}, "bases advantages aipw"),
        ({"scorer": "importance"}, "advantages importance aipw"),
        ({"estimator": "importance"}, "advantages importance aipw"),
        ({"estimator": "double-rl", "scorer": "advantages"}, "advantages advantages double-rl"),
    ],
)
def test_each_part_can_be_set(settings, expected):
    result = basisforge.fit(offers(), settings=settings)
    assert parts(result.verdict.plan) == tuple(expected.split())
    assert ("double" in result.verdict.evidence["method"]) == expected.endswith("double-rl")
    assert [result.policy.act({"x": x}) for x in (-1, 1)] == [0, 1]


@pytest.mark.parametrize(
    ("learner", "settings", "message"),
    [
        ("auto", {"ridge": 1e9}, "`auto` does not use `ridge`"),
        ("card", {"solver": "lspi"}, "`card` does not use `solver`"),
        ("lspi", {"scorer": "model"}, "`lspi` does not use `scorer`"),
        ("lspi", {"estimator": "importance"}, "unknown estimator"),
        ("auto", {"scorer": "simulator"}, "needs one"),
        ("auto", {"estimator": "aipw"}, "one step"),
    ],
)
def test_an_option_that_cannot_apply_is_refused_by_name(learner, settings, message):
    with pytest.raises(InputError, match=message):
        basisforge.fit("data/clinic.csv", learner=learner, settings=settings)


def test_a_subclass_of_auto_may_have_an_option_of_its_own():
    class Mine(Auto):
        note: str = ""

    assert basisforge.fit(offers(), learner=Mine(note="x")).verdict.verdict == "better"
