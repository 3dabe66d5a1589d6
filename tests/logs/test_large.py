"""A table that is read in pieces holds the same steps as when it is read whole."""

import gzip
from collections import Counter

import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge.logs.options import LogOptions
from basisforge.logs.tables import files
from basisforge.logs.tables.large import read_large_table
from basisforge.stages.learn import learn_from_log

ROWS, LARGE = 6_000, 4_000


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_CHARACTERS", 40_000)
    monkeypatch.setattr(files, "_BLOCK_CELLS", 9_000)


def visits(length=4):
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    return pl.DataFrame(
        {
            "episode": row // length,
            "step": row % length,
            "level": rng.normal(size=ROWS).round(3),
            "site": rng.choice(["north", 'the "old",\nmill', "007"], ROWS),
            "action": np.where(row == 5_003, "aid", rng.choice(["go", "wait"], ROWS)),
            "reward": rng.normal(size=ROWS).round(3),
            "terminated": row % length == length - 1,
        }
    )


def episodes(log):
    """Count each episode, in the table's own words."""
    found = Counter()
    for part in log.parts():
        seen = [
            c.decode(values)
            for c, values in zip(part.schema.columns, part.observations.T, strict=True)
        ]
        rows = list(zip(*seen, strict=True))
        for steps in np.split(np.arange(len(part)), part.first_steps[1:]):
            found[
                tuple(
                    (
                        rows[part.state[i]],
                        part.schema.actions[part.actions[i]],
                        part.rewards[i],
                        part.terminated[i],
                    )
                    for i in steps
                )
            ] += 1
    return found


def write(frame, path):
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    elif path.suffix == ".gz":
        text = frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
        path.write_bytes(gzip.compress(f"An export\r\n{text}".encode()))
    else:
        frame.write_csv(path)
    return path


@pytest.mark.parametrize("name", ["log.csv", "log.parquet", "log.csv.gz"])
@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda frame: frame, {"costs": {"aid": 2.0}}),
        (lambda frame: frame.head(5000).sample(fraction=1, shuffle=True, seed=0), {"history": 1}),
        (lambda frame: frame.drop("episode", "step"), {}),
        (lambda frame: frame.drop("episode", "step", "terminated"), {}),
        (lambda frame: frame.with_columns(person=pl.col("episode") // 3), {}),
    ],
    ids=["costs", "shuffled", "only flags", "one step", "people"],
)
def test_pieces_hold_the_whole_table(tmp_path, name, change, options):
    path = write(change(visits()), tmp_path / name)
    whole = basisforge.read_transitions(path, **options)
    log = read_large_table(path, LogOptions(**options), LARGE)
    assert log.rest.steps > ROWS / 4
    assert log.schema == whole.schema
    assert episodes(log) == episodes(whole)
    found, expected = basisforge.inspect(log), basisforge.inspect(whole)
    for fact in ("transitions", "episodes", "people", "terminated", "action_counts", "reward_sum"):
        assert found[fact] == pytest.approx(expected[fact])
    log.save(tmp_path / "log.h5")
    assert episodes(basisforge.read_transitions(tmp_path / "log.h5")) == episodes(whole)


def test_a_late_mistake_is_named_by_its_row(tmp_path):
    frame = visits().drop("site").cast({"level": pl.String})
    frame[5_500, "level"] = "n.a.?"
    with pytest.raises(basisforge.InputError, match="row 5502, column 'level'"):
        read_large_table(write(frame, tmp_path / "log.csv"), LogOptions(), LARGE)


def test_a_few_long_episodes_all_stay_in_the_sample(tmp_path):
    log = read_large_table(write(visits(200), tmp_path / "log.csv"), LogOptions(), LARGE)
    assert (log.episodes, log.total_steps) == (30, len(log))


def test_a_sample_of_repeating_rows_does_not_judge_the_policy_that_learned_from_it(tmp_path):
    frame = visits().select("site", "action", reward=pl.col("reward").sign())
    log = read_large_table(write(frame, tmp_path / "log.csv"), LogOptions(), LARGE)
    policy = learn_from_log(basisforge.FixedBasis(), log, None)
    assert policy.learned_from.seen(log, policy.schema).all()
