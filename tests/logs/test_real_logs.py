"""One-step logs, history, bands, costs, and the split by person, time and group."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge import InputError


def campaign(people=600, rows=1, seed=0):
    """Action `b` adds 1 where x is positive and takes 1 away elsewhere."""
    rng = np.random.default_rng(seed)
    x, b = rng.normal(size=people * rows), rng.random(people * rows) < 0.5
    return pl.DataFrame(
        {
            "customer_id": np.tile(np.arange(people), rows),
            "x": x,
            "action": np.where(b, "b", "a"),
            "reward": b * np.sign(x) + rng.normal(0, 0.5, len(x)),
        }
    )


@pytest.mark.parametrize("options", [{}, {"ends": "terminated"}, {"one_step": True}])
@pytest.mark.parametrize("order", ["customer_id", "x", "action"])
def test_rows_that_nothing_links_are_decisions_of_their_own(options, order):
    data = basisforge.read_transitions(campaign().sort(order), **options)
    assert (len(data), data.episodes, data.terminated.sum()) == (600, 600, 600)
    assert [column.name for column in data.schema.columns] == ["x"]


def test_rows_that_may_follow_each_other_are_not_taken_apart_unasked():
    walk = campaign().with_columns(pl.col("x").cum_sum())
    with pytest.raises(InputError, match=r"'x' carries over.*--one-step"):
        basisforge.read_transitions(walk)
    assert basisforge.read_transitions(walk, ends="truncated").episodes == 1
    assert basisforge.read_transitions(walk, one_step=True).episodes == 600


def test_a_persons_rows_stay_together():
    log = campaign(100, 5)
    with pytest.raises(InputError, match="'customer_id' looks like a person"):
        basisforge.read_transitions(log)
    for options in (
        {"columns": {"person": "customer_id"}},
        {"columns": {"episode": "customer_id"}, "one_step": True},
    ):
        kept, held_out = basisforge.split(basisforge.read_transitions(log, **options))
        assert (len(kept), len(held_out)) == (375, 125)
        assert not set(kept.person) & set(held_out.person)


def test_copies_of_a_persons_row_do_not_narrow_the_interval():
    def width(log, **options):
        gain = basisforge.evaluate(lambda _: "b", log, one_step=True, **options).gain
        return gain.high - gain.low

    copied = pl.concat([campaign()] * 9).with_columns(pl.col("x").sign())
    once = width(campaign().with_columns(pl.col("x").sign()))
    assert width(copied, columns={"person": "customer_id"}) == pytest.approx(once, rel=0.15)
    assert width(copied, ignore=["customer_id"]) == pytest.approx(once / 3, rel=0.2)


@pytest.mark.parametrize("learner", ["auto", "lspi", "encoder"])
def test_a_log_with_nothing_to_go_by_gives_the_best_single_action(learner):
    log = campaign().filter(pl.col("x") > 0).select("action", "reward")
    result = basisforge.fit(log, learner=learner)
    assert (repr(result.policy), result.verdict.verdict) == ("always: b", "better")
    assert result.verdict.gain.low < 0.5 < result.verdict.gain.high


def test_a_small_control_group_is_an_experiment():
    rng = np.random.default_rng(0)
    held = rng.random(30_000) < 0.015
    log = {"x": rng.normal(size=len(held)), "action": np.where(held, "none", "mail")}
    log = pl.DataFrame(log | {"reward": held + rng.normal(size=len(held))})
    gain = basisforge.evaluate(lambda _: "none", log).gain
    assert 0.7 < gain.low < 0.985 < gain.high


VISITS = pl.DataFrame(
    {
        "episode": [1, 1, 1, 2, 2, 2, 2],
        "step": [1, 2, 3, 1, 2, 3, 9],
        "age": [50, 50, 50, 60, 60, 60, 60],
        "x": [1, 2, 3, 4, 5, 6, 7],
        "action": [10, 25, 40, 30, 5, 20, 0],
        "reward": 1.0,
        "terminated": [0, 0, 1, 0, 0, 0, 1],
    }
)


def test_history_stays_within_an_unbroken_run():
    data = basisforge.read_transitions(VISITS, history=2, bands=[20])
    rows = data.schema.decode(data.observations[data.state])
    assert [list(row.values())[1:] for row in rows] == [
        [1, None, None, None, None],
        [2, 10, 1, None, None],
        [3, 25, 2, 10, 1],
        [4, None, None, None, None],
        [5, 30, 4, None, None],
        [6, 5, 5, 30, 4],
        [7, None, None, None, None],
    ]
    assert list(rows[0])[2:] == [
        "previous action",
        "previous x",
        "action 2 steps ago",
        "x 2 steps ago",
    ]


@given(st.permutations(range(7)))
def test_predict_derives_history_in_any_order_of_rows(tmp_path_factory, order):
    card = tmp_path_factory.mktemp("card") / "card.txt"
    card.write_text(
        'if "previous action" >= 25: down\nif "previous x" is missing: start\notherwise: up'
    )
    expected = np.array(["start", "up", "down", "start", "down", "up", "start"])[order]
    assert basisforge.predict(card, VISITS[order])["recommended_action"].to_list() == list(expected)


def test_bands_and_costs_make_actions_and_rewards():
    data = basisforge.read_transitions(
        VISITS, bands=[30, 10], costs={"30 or more": 0.25}, gaps="ignore"
    )
    assert data.schema.actions == ("under 10", "10 to under 30", "30 or more")
    assert data.actions.tolist() == [1, 1, 2, 2, 0, 1, 0]
    assert data.rewards.tolist() == [1, 1, 0.75, 0.75, 1, 1, 1]
    with pytest.raises(InputError, match="no action 'high'"):
        basisforge.read_transitions(VISITS, costs={"high": 1})


def test_an_amount_is_offered_bands_and_a_policy_keeps_those_of_its_own_log():
    def log(most):
        return campaign().with_columns(dose=pl.int_range(600) % most).drop("action")

    with pytest.raises(InputError, match=r"`--bands auto` would be `--bands 20,40,60,80`"):
        basisforge.read_transitions(log(101), columns={"action": "dose"})
    policy = basisforge.fit(log(101), columns={"action": "dose"}, bands="auto").policy
    assert policy.log.options["bands"] == [20, 40, 60, 80]
    assert basisforge.evaluate(policy, log(200).with_columns(pl.col("x") + 1e-3)).gain


def test_another_cost_does_not_make_learned_episodes_new():
    policy = basisforge.fit(campaign(), costs={"b": 0.1}).policy
    assert basisforge.evaluate(policy, campaign(), costs={"b": 0.3}).evidence[
        "cross_fitted_forward"
    ]


def test_only_the_future_judges_and_it_is_not_learned_from():
    day = np.random.default_rng(1).permutation(2000)
    log = campaign(2000).with_columns(date=np.datetime64("2020-01-01") + day)
    log = log.with_columns(reward=pl.col("reward") * np.where(day < 1500, 1, -1))
    result = basisforge.fit(log, future=0.25)
    assert result.policy.provenance["steps"] == 1500
    assert result.verdict.verdict == "worse"
    assert result.verdict.gain.low < -0.5 < result.verdict.gain.high
    with pytest.raises(InputError, match="--column time=NAME"):
        basisforge.fit(campaign(), future=0.25)


def test_the_gain_is_given_within_groups_that_the_policy_does_not_see():
    site = np.where(
        np.arange(3000) < 3, "Ms Jones's", np.where(np.arange(3000) % 3, "east", "west")
    )
    log = campaign(3000).with_columns(
        site=site, reward=pl.col("reward") * np.where(site == "west", -1, 1)
    )
    result = basisforge.fit(log, by="site", ignore=["site"])
    east, west, others = result.verdict.groups
    assert east.gain.low < 0.5 < east.gain.high
    assert west.gain.low < -0.5 < west.gain.high
    assert (others.group, others.gain) == ("(others)", None)
    assert "Jones" not in json.dumps(result.summary)


def test_the_command_and_the_config_take_the_same_options(root, command, workflow, tmp_path):
    flags = """--column action=offer --column reward=spend --column episode=customer_id --one-step
        --ignore points_earned --cost coupon=3 --by region --future 0.5 --history 1"""
    printed = command("fit", root / "data/offers.csv", "--out", tmp_path / "fit", *flags.split())
    source = {
        "log": str(root / "data/offers.csv"),
        "columns": {"action": "offer", "reward": "spend", "episode": "customer_id"},
        "ignore": ["points_earned"],
    } | {"one_step": True, "costs": {"coupon": 3}, "by": "region", "future": 0.5, "history": 1}
    workflow(
        tmp_path, {"experiments": {"e": {"source": source, "methods": {"m": {"learner": "card"}}}}}
    )
    own = json.loads((tmp_path / "fit/summary.json").read_text())
    (other,) = json.loads((tmp_path / "results/figures/e/summary.json").read_text())["logs"]
    assert own["reading"] == other["reading"]
    assert [g["episodes"] for g in own["groups"]] == [g["episodes"] for g in other["groups"]]
    assert "'date' was the decision's time, adjusted for" in printed.stdout
    assert "Within each group of region" in (tmp_path / "results/report.html").read_text()


def test_advice_takes_a_temperature_t_for_what_the_log_did():
    rng, rows = np.random.default_rng(0), 900
    log = pl.DataFrame(
        {"episode": np.arange(rows) // 3, "T": rng.normal(37, 1, rows).round(2)}
        | {"action": rng.choice(["cool", "wait"], rows)}
    )
    was_hot = pl.col("T").shift().over("episode").fill_null(0) >= 37
    log = log.with_columns(reward=(was_hot == (pl.col("action") == "cool")).cast(pl.Int8))
    policy = basisforge.Auto().fit(basisforge.read_transitions(log, history=1, ends="terminated"))
    # These fall from row to row, as steps with the newest first would.
    falling = pl.DataFrame({"episode": 1, "T": [39.0, 36.0, 35.0], "action": "wait"})
    advice = basisforge.predict(policy, falling)["recommended_action"]
    assert advice.to_list() == ["wait", "cool", "wait"]
