"""Learning cards, on problems whose best policy is known."""

import json

import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge.estimation.gain import LogJudge
from basisforge.features.lines import Line
from basisforge.features.lines import Test as LineTest
from basisforge.learners.cards.annealing import Archive, fill_in
from basisforge.learners.cards.cuts import Cuts
from basisforge.learners.cards.exact_tree import TreeSearch
from basisforge.learners.cards.moves import CardProposal
from basisforge.learners.cards.objective import CardObjective
from basisforge.learners.cards.situations import Situations
from basisforge.policy.card import Card
from basisforge.transitions.schema import Column, Schema


def decisions(best, seed, rows=4_000, chance=lambda table: 0.5):
    """Return a log of one step, in which the best action earns 1 more, and noise hides a part."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({name: rng.uniform(0, 100, rows).round(1) for name in "abcd"})
    table = table.with_columns(shop=rng.choice(["east", "north", "west"], rows))
    action = rng.random(rows) < chance(table)
    reward = (action == np.asarray(best(table))) + rng.normal(0, 0.3, rows)
    return table.with_columns(
        action=1 * action, reward=reward, terminated=True, episode=np.arange(rows)
    )


def agreement(policy, best):
    fresh = decisions(best, 99).select(*"abcd", "shop")
    return (
        basisforge.predict(policy, fresh)["recommended_action"] == 1 * best(fresh).to_numpy()
    ).mean()


@pytest.mark.parametrize(
    ("best", "size"),
    [
        (lambda t: t["a"] >= 0, 0),
        (lambda t: (t["a"] < 60) & (t["shop"] != "west"), 2),
        (lambda t: t["a"] + 0.5 * t["b"] < 75, 2),
        (lambda t: t["a"] + t["b"] - t["c"] < 50, 3),
    ],
    ids=["always", "label", "sum", "three"],
)
def test_a_short_truth_is_found_at_its_own_size(best, size):
    policy = basisforge.Auto().fit(basisforge.read_transitions(decisions(best, 0)))
    assert (policy.method, policy.size) == ("card", size)
    assert agreement(policy, best) > 0.96


def test_a_larger_policy_that_is_clearly_better_comes_with_its_card(tmp_path):
    def best(t):
        return sum((t[name] - 50) ** 2 for name in "abcd") < 3_200

    result = basisforge.fit(log := decisions(best, 1))
    result.save(tmp_path)
    summary, card = json.loads((tmp_path / "summary.json").read_text()), tmp_path / "card.txt"
    lost = agreement(result.policy, best) - agreement(card, best)
    assert summary["method"] != "card" and summary["card_size"] <= 8 < summary["size"]
    assert 0 < summary["card_verdict"]["gives_up"]["low"] < lost
    assert lost < summary["card_verdict"]["gives_up"]["high"]
    assert basisforge.fit(log, max_features=3).summary["size"] <= 3


def test_a_card_keeps_to_the_log_where_that_never_varied():
    def best(t):
        return t["b"] >= 0

    log = decisions(best, 2, chance=lambda t: 0.5 * (t["a"] < 70).to_numpy())
    card = basisforge.DecisionList().fit(basisforge.read_transitions(log))
    case = {"b": 50, "c": 50, "d": 50, "shop": "east"}
    assert [card.act(case | {"a": a}) for a in (20, 60, 80, 99)] == [1, 1, 0, 0]


def test_an_edited_card_is_followed_and_never_overwritten(tmp_path):
    result = basisforge.fit(log := decisions(lambda t: t["a"] < 50, 3, 1_000))
    result.save(tmp_path)
    (tmp_path / "card.txt").write_text("if a < 50: 0\notherwise: 1")
    assert basisforge.evaluate(tmp_path / "card.txt", log).gain.value == pytest.approx(
        -0.5, abs=0.07
    )
    with pytest.raises(basisforge.InputError, match=r"card\.txt"):
        result.save(tmp_path)


def test_a_simulator_gives_a_card_that_takes_the_shortest_way():
    maze = basisforge.make_simulator("maze")
    card = basisforge.DecisionList(max_features=4).fit(basisforge.collect(maze, steps=200), maze)
    assert card.size <= 4 and basisforge.simulate(card, maze, episodes=2).steps.max() == 20


def test_the_best_card_of_one_number_is_found_with_no_annealing_at_all():
    rng = np.random.default_rng(0)
    seen, legal = rng.integers(10, size=(500, 2)).astype(float), np.ones((500, 3), bool)
    schema = Schema((Column("x"), Column("y")), ("a", "b", "c"))
    worths = np.column_stack([np.full(500, 0.6), seen[:, 1] < 4, seen[:, 1] >= 4])
    cuts = Cuts(schema, seen, [0, 1])
    archive = Archive(worth := CardObjective(Situations(cuts, seen, legal), worths))
    fill_in(archive, CardProposal(worth, 8, 0.7))
    assert archive(best := archive.best(0.002)) == pytest.approx(1)
    assert Card.of(schema, best).size == 1


def test_two_tests_that_pay_only_together_are_found_among_many_labels():
    def best(t):
        return (t["a"] < 50) ^ (t["b"] < 50)

    stores = np.random.default_rng(0).integers(100, size=4_000)
    log = decisions(best, 0).with_columns(shop=np.char.add("store ", stores.astype(str)))
    card = basisforge.DecisionList().fit(basisforge.read_transitions(log))
    chosen = basisforge.predict(card, log)["recommended_action"]
    assert card.size == 4
    assert (chosen == 1 * best(log).to_numpy()).mean() > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_the_exact_tree_is_the_best_of_all_trees_of_depth_two(seed):
    rng = np.random.default_rng(seed)
    seen, worths = 1.0 * rng.integers(4, size=(200, 3)), rng.normal(size=(200, 3))
    schema = Schema(tuple(map(Column, "abc")), (0, 1, 2))
    situations = Situations(Cuts(schema, seen, range(3)), seen, np.ones((200, 3), bool))
    card = Card.of(schema, TreeSearch(situations).best_card(worths))
    tests = [column >= cut for column in seen.T for cut in (1, 2, 3)]

    def best_split(rows):
        return max(worths[rows & t].sum(0).max() + worths[rows & ~t].sum(0).max() for t in tests)

    most = max(best_split(root) + best_split(~root) for root in tests)
    assert worths[np.arange(200), card.choose(seen)].sum() == pytest.approx(most)


def test_a_log_gets_a_sum_only_where_it_clearly_asks_for_one():
    def best(t):
        return t["a"] + 0.03 * t["b"] < 50

    logs = (basisforge.read_transitions(decisions(best, seed, 1_000)) for seed in range(4))
    cards = [basisforge.DecisionList().fit(log) for log in logs]
    assert not any(test.terms for card in cards for line in card.lines for test in line.tests)


def test_pure_noise_seldom_gets_a_line():
    def noise(seed):
        log = decisions(lambda t: t["a"] < 0, seed, 1_500)
        return log.with_columns(reward=np.random.default_rng(seed + 50).normal(size=1_500))

    logs = (basisforge.read_transitions(noise(seed)) for seed in range(10))
    assert sum(basisforge.DecisionList().fit(log).size > 0 for log in logs) <= 2


@pytest.mark.parametrize(("effect", "shown"), [(0.1, False), (1, True)])
def test_on_its_own_rows_a_lines_gain_must_beat_the_luck_of_a_search(effect, shown):
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=4_000), rng.integers(2, size=4_000)
    log = pl.DataFrame({"x": x, "action": action, "propensity": 0.5, "done": 1})
    log = log.with_columns(reward=effect * action * np.sign(x) + rng.normal(size=4_000))
    data = basisforge.read_transitions(log)
    card = Card.of(data.schema, (Line((LineTest(0, ">=", (0.0,)),), 1), Line((), 0)))
    judge = LogJudge(data, 1, 0, "aipw")
    fresh, own = (judge.lines(card, np.full(4_000, flag))[0].gain for flag in (True, False))
    assert 0 < fresh.low < effect / 2 < fresh.high
    assert (own is not None and own.low < fresh.low) == shown
