"""Folders of parts, columns of odd types, and checks that hold in any order of the rows."""

import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

import basisforge
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.large import read_large_table


def coin_tosses(rows=1200):
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=rows).round(3), "flag": rng.integers(2, size=rows)}
    return pl.DataFrame(
        columns | {"action": rng.integers(2, size=rows), "reward": rng.random(rows)}
    )


def write(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_parquet(path)


def test_parts_go_by_number_and_hidden_ones_are_left_out(tmp_path):
    log = coin_tosses()
    for number, part in enumerate(log.iter_slices(100)):
        write(
            part if number < 6 else part.with_columns(y=pl.col("x") ** 2),
            tmp_path / f"part.{number}.parquet",
        )
    write(log, tmp_path / "_temporary/0/part.0.parquet")
    write(log, tmp_path / ".part.3.parquet")
    data = basisforge.read_transitions(tmp_path)
    np.testing.assert_array_equal(data.rewards, log["reward"])
    assert np.isnan(data.observations[data.state, 2]).tolist() == [True] * 600 + [False] * 600


def test_a_partitions_value_keeps_its_spelling(tmp_path):
    for label, part in zip(
        ("01", "a%20b"), coin_tosses().drop("action").iter_slices(600), strict=True
    ):
        write(part, tmp_path / f"action={label}/part.parquet")
    assert basisforge.read_transitions(tmp_path, one_step=True).schema.actions == ("01", "a b")


def test_a_column_that_is_mostly_empty_does_not_carry_over():
    log = coin_tosses().with_columns(
        lab=pl.when(pl.col("x") > 1.5).then(pl.col("reward").shuffle(0))
    )
    assert basisforge.read_transitions(log).episodes == 1200


@pytest.mark.parametrize("order", ["reward", "x", "action"])
def test_sorting_makes_no_column_carry_over(order):
    log = coin_tosses().with_columns(
        reward=pl.col("reward") + pl.col("x"), y=pl.col("x") ** 2 + pl.col("reward")
    )
    assert basisforge.read_transitions(log.sort(order)).episodes == 1200


@pytest.mark.parametrize("order", ["action", "flag", "x"])
def test_the_notes_do_not_depend_on_the_order_of_the_rows(order):
    log = coin_tosses(3000).with_columns(copy=1 - pl.col("action")).sort(order)
    notes = basisforge.inspect(basisforge.read_transitions(log, one_step=True))["notes"]
    assert [note.split()[0] for note in notes] == ["'copy'"]


@pytest.mark.parametrize(("values", "role"), [(0.5, "action_probability"), (17, "observation")])
def test_pscore_is_the_probability_if_its_values_fit(values, role):
    data = basisforge.read_transitions(coin_tosses().with_columns(pscore=values))
    assert data.log.columns["pscore"] == role


def test_bands_are_labels_and_periods_and_durations_are_left_out_with_the_reason():
    log = coin_tosses().to_pandas()
    months = pd.period_range("2020-01", periods=2, freq="M")[log["flag"]]
    log = log.assign(band=pd.cut(log["x"], 3), month=months, stay=pd.to_timedelta(log["flag"], "D"))
    data = basisforge.read_transitions(log, one_step=True)
    assert set(data.schema.columns[2].labels) == set(map(str, log["band"]))
    assert "dates or times" in data.log.columns["stay"]
    assert "time" in data.log.columns["month"]


def test_a_column_that_differs_by_action_and_is_named_like_an_outcome_stops_the_run():
    log = coin_tosses().with_columns(cens=pl.col("x") + pl.col("action") > 0.5)
    with pytest.raises(basisforge.InputError, match=r"'cens' differs by action"):
        basisforge.evaluate(lambda _: 1, log)
    assert basisforge.evaluate(lambda _: 1, log.rename({"cens": "frail"})).logged


def test_a_reward_that_never_varies_is_said_to():
    verdict = basisforge.evaluate(lambda _: 1, coin_tosses().with_columns(reward=2))
    assert (verdict.gain, "never varies" in verdict.reason) == (None, True)


def test_a_large_tables_rows_have_no_name_in_the_temporary_folder(tmp_path, monkeypatch):
    coin_tosses(6000).write_csv(tmp_path / "log.csv")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    log = read_large_table(tmp_path / "log.csv", LogOptions(), 2000)
    assert (log.rest.steps > 3000, sum(map(len, log.parts()))) == (True, 6000)
    assert not list(scratch.iterdir())
