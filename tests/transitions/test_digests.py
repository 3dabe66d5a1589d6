import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge.transitions.digests import EpisodeDigests

SEEDS = st.integers(0, 1000)


def visits(seed, people, steps=3, digits=4):
    """`digits` are those of the weight."""
    rng, rows = np.random.default_rng(seed), people * steps
    columns = {"episode": np.arange(rows) // steps, "step": np.arange(rows) % steps}
    columns |= {"age": rng.integers(20, 80, rows), "shop": rng.choice(list("abcde"), rows)}
    columns |= {"action": rng.integers(2, size=rows), "reward": rng.normal(size=rows).round(4)}
    return pl.DataFrame(columns | {"weight": rng.normal(70, 10, rows).round(digits)})


def seen(earlier, later, ends="terminated"):
    old, new = (basisforge.read_transitions(frame, ends=ends) for frame in (earlier, later))
    return EpisodeDigests.of(old, old.schema).seen(new, old.schema)


@given(SEEDS, st.sampled_from([1, 3, 20]))
def test_old_episodes_are_known_in_a_log_that_was_extended_cut_sorted_and_renumbered(seed, steps):
    old, new = visits(seed, 300, steps), visits(seed + 1, 200, steps)
    numbers = pl.Series(np.random.default_rng(seed).permutation(500))
    later = pl.concat(
        [old.filter(pl.col("episode") >= 100), new.with_columns(pl.col("episode") + 300)]
    )
    later = later.with_columns(episode=numbers.gather(later["episode"])).sort("reward")
    flags = seen(old, later.select(reversed(later.columns)))
    was_old = np.isin(np.sort(numbers[100:]), numbers[100:300])
    assert flags[was_old].all()
    assert flags[~was_old].mean() < 0.06


def test_an_episode_that_has_gone_on_since_is_still_known():
    later = visits(0, 100, 8)
    earlier = later.filter(pl.col("step") < 5, pl.col("episode") < 60)
    assert seen(earlier, later, "truncated").tolist() == [True] * 60 + [False] * 40


def test_trying_every_row_gives_far_more_false_matches_than_true_ones():
    log = visits(0, 500, 1, 2)
    guesses = visits(1, 200_000, 1, 2).unique(["age", "shop", "weight"])
    old, new = (basisforge.read_transitions(each, ends="terminated") for each in (log, guesses))
    matched, _ = EpisodeDigests.of(old, old.schema)._matched_in(new, old.schema)
    assert matched.sum() > 4 * len(log)


@pytest.mark.parametrize("rounded", [-1, 0])
def test_where_episodes_repeat_a_fresh_log_is_new_and_an_extension_counts_once(rounded):
    def game(seed, people):
        return (
            visits(seed, people, 1)
            .drop("weight")
            .with_columns(pl.col("age") // (20 if rounded else 1), pl.col("reward").round())
        )

    old = game(0, 3000)
    assert not seen(old, game(1, 3000)).any()
    extended = pl.concat([old, game(2, 1000).with_columns(pl.col("episode") + 3000)])
    flags = seen(old, extended)
    assert flags[:3000].all()
    assert flags[3000:].mean() < 0.05


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize(
    "change",
    [
        pl.col("weight").round(1),
        pl.col("weight") * 2.2,
        pl.col("reward") * 100,
        pl.col("reward") * (pl.col("reward") > 0),
    ],
    ids=["rounded", "rescaled", "in cents", "another outcome"],
)
def test_a_changed_log_is_still_the_training_log_and_what_follows_it_is_new(change, steps):
    old, new = visits(0, 600, steps), visits(1, 300, steps).with_columns(pl.col("episode") + 600)
    assert seen(old, old.with_columns(change)).all()
    flags = seen(old, pl.concat([old, new]).with_columns(change))
    assert flags[:600].all()
    assert flags[600:].mean() < 0.06


def test_rows_that_were_both_rounded_and_shuffled_are_not_taken_for_new():
    old = visits(0, 2000, 1).drop("episode", "step")
    mixed = pl.concat([old, visits(1, 500, 1).drop("episode", "step")]).sort("reward")
    assert seen(old, mixed.with_columns(pl.col("weight").round(1))) is None
