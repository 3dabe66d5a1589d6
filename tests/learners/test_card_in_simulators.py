"""Cards from an expert or a teacher, in simulators whose best policy is known."""

import json

import gymnasium as gym
import numpy as np
import pytest

import basisforge
from basisforge import DecisionList, InputError, collect, make_simulator, simulate
from basisforge.features.lines import Line
from basisforge.features.lines import Test as LineTest
from basisforge.learners.cards.cuts import Cuts
from basisforge.learners.cards.objective import CardObjective
from basisforge.learners.cards.situations import Situations
from basisforge.learners.cards.sums import sum_cards
from basisforge.learners.cards.tuning import tuned
from basisforge.policy.card import Card
from basisforge.policy.card_file import card_text
from basisforge.transitions.schema import Column, Schema

RNG = np.random.default_rng
SCHEMA = Schema(tuple(map(Column, "abcde")), (0, 1, 2))


class Guess(gym.Env):
    """Each of ten steps pays 1 for the sign of a + 2b - c, which are drawn anew."""

    observation_space = gym.spaces.Box(-1, 1, (4,))

    def __init__(self, action_space=None):
        self.action_space = action_space or gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.seen = 0, self.np_random.uniform(-1, 1, 4)
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        right = (np.ravel(action)[0] > 0) == (self.seen @ [1, 2, -1, 0] > 0)
        self.steps, self.seen = self.steps + 1, self.np_random.uniform(-1, 1, 4)
        return self.seen, float(right), self.steps == 10, False, {}


def named(**options):
    return make_simulator(gymnasium=Guess(), columns=list("abcd"), actions=["no", "go"], **options)


def expert(seen):
    return "go" if seen["a"] + 2 * seen["b"] - seen["c"] > 0 else "no"


def test_an_experts_rule_is_recovered_in_the_users_words_within_the_budget(tmp_path):
    world = named()
    card = DecisionList(teacher=expert, budget=10_000).fit(collect(world, steps=1000), world)
    assert card.size == 3 and card.diagnostics["simulator_steps"] <= 10_000
    assert card.provenance["plan"]["teacher"] == card.provenance["settings"]["teacher"] == "expert"
    assert simulate(card, world, 200).returns.mean() > 9.7
    (tmp_path / "card.txt").write_text(card_text(card))
    exec(basisforge.export_source(card), export := {})
    for act in (card.act, export["act"], basisforge.load_policy(tmp_path / "card.txt").act):
        assert [act(np.full(4, x)) for x in (-0.5, 0.5)] == ["no", "go"]


def test_a_card_that_teaches_is_improved_on():
    world, poor = named(), "if a + 2 * b - c > 0.8: go\notherwise: no"
    card = DecisionList(teacher=poor, budget=30_000).fit(collect(world, steps=1000), world)
    before, after = (simulate(each, world, 300).returns.mean() for each in (poor, card))
    assert before < 8.2 and after > 9.2


@pytest.mark.parametrize(("epsilon", "mean"), [(0, 1), (0.4, 0.8)])
def test_collect_follows_a_policy(epsilon, mean):
    sample = collect(named(), steps=2000, policy=expert, epsilon=epsilon)
    assert sample.rewards.mean() == pytest.approx(mean, abs=0.03)
    assert sample.probabilities.max() == pytest.approx(mean)


@pytest.mark.parametrize(
    ("space", "options", "actions", "answer"),
    [
        (gym.spaces.Box(-2, 2, (1,)), {}, 3, 2.0),
        (gym.spaces.Box(-2, 2, (1,)), {"levels": [-0.5, 1.5]}, 2, 1.5),
        (gym.spaces.Box(-1, 1, (2,)), {"levels": 2}, 4, [1.0, 1.0]),
        (gym.spaces.MultiDiscrete([2, 3], start=[0, -1]), {}, 6, [1, 1]),
        (gym.spaces.MultiBinary(2), {}, 4, [1, 1]),
    ],
)
def test_an_action_of_any_space_is_given_as_the_environment_takes_it(
    space, options, actions, answer, tmp_path
):
    def amounts(seen):
        return np.where(seen["observation_1"] > 0, 1.7, -1.7) * np.ones(space.shape)

    world = make_simulator(gymnasium=Guess(space), **options)
    card = DecisionList(teacher=amounts, budget=200).fit(collect(world, steps=500), world)
    assert len(card.schema.actions) == actions
    card.save(tmp_path / "card.h5")
    (tmp_path / "card.txt").write_text(card_text(card))
    exec(basisforge.export_source(card), export := {})
    stored = (basisforge.load_policy(tmp_path / name).act for name in ("card.h5", "card.txt"))
    assert [act(np.full(4, 0.9)) for act in (export["act"], *stored)] == [answer] * 3


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        (gym.spaces.Box(-1, 1, (6,)), {}, "729 actions.*fewer `levels`"),
        (gym.spaces.MultiBinary(9), {}, "512 actions.*ActionWrapper"),
        (gym.spaces.Box(-np.inf, np.inf, (1,)), {}, "as a list"),
        (gym.spaces.Box(-1, 1, (1,)), {"levels": [0, 2]}, "within the actions' range"),
        (None, {"levels": 5}, "for continuous actions"),
        (None, {"actions": ["go", "Go"]}, "2 different names"),
        (None, {"columns": ["a"]}, "4 different names"),
    ],
)
def test_actions_and_names_that_cannot_serve_are_refused(space, options, message):
    with pytest.raises(InputError, match=message):
        make_simulator(gymnasium=Guess(space), **options)


def test_an_environments_own_names_are_shown_and_not_returned():
    env = Guess()
    env.get_action_meanings, env.observation_names = lambda: ["no", "go"], list("abcd")
    card = DecisionList(teacher=expert, budget=200).fit(collect(env, steps=500), env)
    assert ": go" in repr(card) and "observation" not in repr(card)
    assert card.act(np.full(4, 0.5)) == 1


def test_a_list_of_sums_is_fitted_in_the_one_order_that_can_hold_it():
    seen, legal = RNG(0).normal(size=(3000, 5)), np.ones((3000, 3), bool)
    best = np.where(seen @ [1, 0, -2, 0, 0] > 1, 2, 1 * (seen @ [0, 1, 0, 3, -1] > 0))
    situations = Situations(Cuts(SCHEMA, seen, range(5)), seen, legal)
    objective = CardObjective(situations, np.eye(3)[best])
    card = Card.of(SCHEMA, max(sum_cards(objective, 5, by_value=False), key=objective))
    assert np.mean(card.choose(seen) == best) > 0.99
    assert [{c for c, _ in line.tests[0].terms} for line in card.lines[:2]] == [{0, 2}, {1, 3, 4}]


def test_tuning_climbs_to_the_best_cut():
    seen = RNG(0).normal(size=(500, 5))

    def returns(rules, seed):
        return -abs(rules[0].tests[0].values[0] - 1) + RNG(seed).normal(0, 0.2)

    start = Line((LineTest(0, ">=", (0.0,)),), 1), Line((), 0)
    found = tuned(start, Cuts(SCHEMA, seen, range(5)), seen, returns, RNG(1))
    assert found[0].tests[0].values[0] == pytest.approx(1, abs=0.1)


def test_the_workflow_learns_from_an_expert_and_follows_an_edit_to_it(workflow, tmp_path):
    source = {"gymnasium": "CartPole-v1", "horizon": 50, "actions": ["left", "right"]}
    experiment = {
        "source": source | {"columns": ["x", "speed", "angle", "spin"]},
        "samples": {"steps": 300, "policy": "expert.txt"},
        "test_episodes": 3,
        "methods": {"m": {"learner": "card", "teacher": "expert.txt", "budget": 600}},
    }
    (tmp_path / "expert.txt").write_text("if angle + spin > 0: right\notherwise: left")
    workflow(tmp_path, config := {"experiments": {"e": experiment}})
    summary = json.loads((tmp_path / "results/figures/e/summary.json").read_text())
    assert "sizes" in {figure["kind"] for figure in summary["figures"]}
    assert "e,m,300,0,return,50.0" in (tmp_path / "results/metrics.csv").read_text()
    (tmp_path / "expert.txt").write_text("always: left")
    planned = workflow(tmp_path, config, "--dry-run")
    assert "rule collect" in planned.stdout + planned.stderr
