"""Columns that come after the decision stop a run, and states that look like them do not."""

import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge import InputError

RNG = np.random.default_rng(0)
ROWS = 4000
ARM, NOISE, VISITED = RNG.integers(3, size=ROWS), RNG.normal(size=ROWS), RNG.random(ROWS)
VISIT = VISITED < 0.1 + 0.1 * ARM
SPEND = VISIT * (RNG.random(ROWS) < 0.4) * RNG.lognormal(3, 1.5, ROWS).round(2)
TRIAL = pl.DataFrame({"weight": RNG.normal(70, 9, ROWS), "action": ARM, "reward": SPEND})


def doubts(log, **options):
    return " ".join(basisforge.read_transitions(log, **options).log.doubts)


@pytest.fixture(scope="module")
def clinic(root):
    return pl.read_csv(root / "data/clinic.csv")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (ARM > 0, "recodes the action"),
        (np.array(["pill", "drip", "rest"])[ARM], "recodes the action"),
        (SPEND > 0, "gives away the reward"),
        (np.log1p(SPEND), "gives away the reward"),
        (np.digitize(SPEND, [0.01, 20]), "gives away the reward"),
        (VISIT, "differs by action, and no reward is paid without it"),
    ],
)
def test_a_later_column_of_a_trial_stops_every_way_in(values, cause):
    log = TRIAL.with_columns(z=pl.Series(values))
    for attempt in (
        lambda: basisforge.fit(log),
        lambda: basisforge.evaluate(lambda _: 0, log),
        lambda: basisforge.FixedBasis().fit(basisforge.read_transitions(log)),
    ):
        with pytest.raises(InputError, match=f"'z' {cause}"):
            attempt()
    assert not doubts(log, ignore=["z"]) + doubts(log, trust=["z"])


def test_a_later_measurement_shows_by_its_name_or_by_the_lot():
    assert "later measurement of 'weight'" in doubts(TRIAL.with_columns(weight_after=NOISE))
    swayed = TRIAL.with_columns(z=NOISE + ARM / 2)
    assert not doubts(swayed)  # it could be a reason for the action
    assert "drawn by lot" in doubts(swayed.with_columns(action_probability=1 / 3))


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pl.col("reward").last(), "gives away how the episode ends"),
        (pl.col("reward").cum_sum(reverse=True), "gives away how the episode ends"),
        (pl.col("reward") * 3, "gives away the reward"),
        (pl.col("fever").shift(-1), "holds a later measurement of 'fever'"),
        (pl.col("fever").shift(-1).fill_null(37), "holds a later measurement of 'fever'"),
    ],
)
def test_a_later_column_of_an_episode_is_caught(clinic, column, cause):
    assert f"'z' {cause}" in doubts(clinic.with_columns(z=column.over("episode")))


def test_earlier_values_and_states_that_fix_the_reward_pass(clinic):
    for earlier in (pl.col("fever").shift(1), pl.col("fever").shift(1).fill_null(39)):
        assert not doubts(clinic.with_columns(z=earlier.over("episode")))
    assert not doubts(clinic.with_columns(reward=-pl.col("fever")))
    assert not doubts(clinic.with_columns(reward=1 * (pl.col("ward") == "icu")))
    assert not doubts(TRIAL.with_columns(reward=pl.col("weight") + NOISE / 2))
    assert not doubts(TRIAL.with_columns(z=VISITED < 0.5, reward=100 * (VISITED < 0.5) + NOISE))


def test_a_code_for_a_missing_reward_stops_and_a_heavy_tail_does_not(clinic):
    coded = clinic.with_columns(reward=clinic["reward"].scatter([4, 70], -999))
    assert "is -999 in the rows 5, 71" in doubts(coded)
    mended = basisforge.read_transitions(coded, missing=[-999], blank_reward="skip")
    assert (mended.log.doubts, mended.log.unused_rows["no reward"]) == ([], 2)
    assert not doubts(TRIAL)


def test_the_chance_of_treatment_is_not_the_chance_of_the_logged_action():
    chance = 0.05 + 0.3 * VISITED
    treated = np.random.default_rng(1).random(ROWS) < chance
    log = TRIAL.with_columns(action=treated, propensity_score=chance)
    assert "cannot be the chance of each row's own action" in doubts(log)
    own = log.with_columns(propensity_score=np.where(treated, chance, 1 - chance))
    assert not doubts(own)
    assert basisforge.read_transitions(own).probabilities is not None
