"""The verdict sees all that was known before a decision, and every reward that followed."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import basisforge
from basisforge.estimation import gain as judging
from basisforge.estimation.nuisances.folds import adapts_to_rewards
from basisforge.logs.options import LogOptions
from basisforge.logs.tables import files
from basisforge.logs.tables.large import read_large_table

RNG, ROWS = np.random.default_rng, 6000


def dates(days):
    return (np.datetime64("2024-01-01") + days).astype(str)


def idle(cause, **columns):
    """No action does anything, but one cause raises both the reward and the chance of action 1."""
    rng = RNG(11)
    action = 1 * (rng.random(ROWS) < 0.1 + 0.8 * expit(2 * cause))
    table = {"x": rng.normal(size=ROWS), **columns, "action": action}
    return pl.DataFrame(table | {"reward": cause + rng.normal(size=ROWS)})


def gain_of_treating(log, **options):
    return basisforge.evaluate(lambda _: 1, log, one_step=True, **options).gain


def holds(gain, truth, width=0.25):
    return gain.low <= truth <= gain.high < gain.low + width


def test_a_roll_out_is_adjusted_for_by_its_date_which_the_card_never_uses():
    day = np.sort(RNG(1).integers(200, size=ROWS))
    log = idle((day - 100) / 60, date=dates(day))
    assert gain_of_treating(log, ignore=["date"]).low > 0.2
    assert holds(gain_of_treating(log), 0)
    result = basisforge.fit(log, one_step=True)
    assert [column.name for column in result.policy.schema.columns] == ["x"]
    assert holds(result.verdict.gain, 0)


def test_each_of_many_stores_is_adjusted_for():
    store = RNG(2).integers(150, size=ROWS)
    log = idle(RNG(3).normal(size=150)[store], store=[f"store {each}" for each in store])
    assert holds(gain_of_treating(log), 0)


def test_a_confounder_that_is_only_an_interaction_is_found():
    u, v = RNG(1).uniform(-1, 1, (2, ROWS))
    assert holds(gain_of_treating(idle(3 * u * v, u=u, v=v)), 0)


@pytest.mark.parametrize("options", [{"adjust": ["band"]}, {"by": "band", "observations": ["x"]}])
def test_a_column_can_be_adjusted_for_and_hidden_from_the_policy(options):
    band = RNG(1).integers(3, size=ROWS)
    log = idle(band - 1.0, band=np.array(list("abc"))[band])
    assert gain_of_treating(log, observations=["x"]).low > 0.1
    result = basisforge.fit(log, one_step=True, **options)
    assert [column.name for column in result.policy.schema.columns] == ["x"]
    assert holds(result.verdict.gain, 0)
    assert holds(basisforge.evaluate(result.policy, log).gain, 0)


def test_logged_probabilities_undo_a_cause_that_no_column_holds():
    cause = RNG(1).normal(size=ROWS)
    log, chance = idle(cause), 0.1 + 0.8 * expit(2 * cause)
    assert gain_of_treating(log).low > 0.2
    logged = log.with_columns(propensity=np.where(log["action"], chance, 1 - chance))
    assert holds(gain_of_treating(logged), 0)


def test_where_a_day_has_one_action_the_days_are_the_sample():
    rng = RNG(0)
    day, actions, luck = rng.integers(60, size=ROWS), rng.integers(2, size=60), rng.normal(size=60)
    table = {"date": dates(day), "x": rng.normal(size=ROWS), "action": actions[day]}
    log = pl.DataFrame(table | {"reward": luck[day] + rng.normal(size=ROWS)})
    verdict = basisforge.evaluate(lambda _: 1, log, one_step=True)
    assert "of 60 groups" in verdict.reason
    assert 0.9 < (verdict.gain.high - verdict.gain.value) / (2 / 60**0.5) < 1.5


@pytest.mark.parametrize("follows", [0, 1])
def test_a_log_is_adaptive_if_its_actions_follow_earlier_luck(follows):
    rng, parts, lead = RNG(0), [], 0.0
    for day in range(300):
        action, reward = 1 * (rng.random(20) < expit(follows * lead / 8)), rng.normal(size=20)
        lead = 0.97 * lead + (2 * action - 1) @ reward
        parts.append(
            pl.DataFrame({"action": action, "reward": reward, "date": dates(np.full(20, day))})
        )
    log = pl.concat(parts).with_columns(x=rng.normal(size=ROWS))
    assert adapts_to_rewards(basisforge.read_transitions(log, one_step=True)) == follows


def course(leaving):
    """A drug adds 1 in each of 5 visits, and at a chance of 0.3 does a harm of 5."""
    rng, rows = RNG(10), []
    for person in range(1500):
        for visit in range(5):
            drug = int(rng.random() < 0.5)
            harm = drug and rng.random() < 0.3
            reward = drug - 5 * harm + rng.normal(0, 0.2)
            rows.append([person, visit, rng.normal(), drug, reward, visit == 4])
            if harm and rng.random() < leaving:
                break
    names = ["episode", "step", "x", "action", "reward", "terminated"]
    return pl.DataFrame(rows, names, orient="row")


def test_a_harm_after_which_people_leave_counts_in_full():
    verdict = basisforge.evaluate(lambda _: 1, course(leaving=0.7), gamma=1)
    assert verdict.verdict == "worse"
    assert holds(verdict.logged, 2.5 * (1 - 0.3 * 5), 0.6)
    assert holds(verdict.estimate, 5 * (1 - 0.3 * 5), 1)
    assert holds(verdict.gain, 2.5 * (1 - 0.3 * 5), 0.6)


def test_if_everyone_leaves_after_a_harm_the_log_cannot_say():
    verdict = basisforge.evaluate(lambda _: 1, course(leaving=1), gamma=1)
    assert (verdict.verdict, verdict.gain) == ("cannot_tell", None)
    assert "nearly every record stops" in verdict.reason


def test_a_policy_that_walks_out_of_the_logged_range_is_refused():
    rng, (episode, step) = RNG(0), np.divmod(np.arange(8000), 20)
    raised = rng.integers(2, size=8000)
    moves = (2 * raised - 1 + rng.normal(0, 0.2, 8000)).reshape(-1, 20)
    dose = (moves.cumsum(axis=1) - moves).ravel()
    table = {"episode": episode, "step": step, "dose": dose, "action": raised}
    log = pl.DataFrame(table | {"reward": dose + rng.normal(size=8000), "done": step == 19})
    verdict = basisforge.evaluate(lambda _: 1, log, gamma=1)
    assert (verdict.verdict, verdict.gain) == ("cannot_tell", None)
    assert basisforge.evaluate(lambda row: int(row["dose"] < 2), log, gamma=1).verdict == "better"


def test_no_value_lies_past_what_the_rewards_can_add_up_to():
    rng = RNG(0)
    action = 1 * (rng.random(300) < 0.2)
    log = {"x": rng.normal(size=300), "action": action, "reward": action | (rng.random(300) < 0.5)}
    estimate = basisforge.evaluate(lambda _: 1, pl.DataFrame(log), one_step=True).estimate
    assert 0.8 < estimate.low <= estimate.value <= estimate.high <= 1


@pytest.mark.parametrize("in_pieces", [False, True])
def test_every_row_of_a_large_sorted_table_counts_once(monkeypatch, tmp_path, in_pieces):
    """Twenty rows hold all of the gain, and lie together."""
    monkeypatch.setattr(judging, "MOST_STEPS", 1000)
    monkeypatch.setattr(files, "_BLOCK_CHARACTERS", 40_000)
    rng, row = RNG(0), np.arange(ROWS)
    action, special = row % 2, (row >= 3000) & (row < 3020)
    table = {"x": rng.normal(size=ROWS).round(3), "action": action, "propensity": 0.5}
    reward = 100.0 * special * action + rng.normal(0, 0.01, ROWS).round(3)
    pl.DataFrame(table | {"reward": reward}).write_csv(path := tmp_path / "log.csv")
    log = basisforge.read_transitions(path, one_step=True)
    log = read_large_table(path, LogOptions(one_step=True), 4000) if in_pieces else log
    verdict = basisforge.evaluate(lambda _: 1, log)
    assert verdict.evidence["episodes"] == ROWS
    assert verdict.gain.value == pytest.approx(reward.mean(), abs=0.01)
