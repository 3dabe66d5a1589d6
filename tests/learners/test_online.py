"""Exploring, collecting again, and keeping to a budget, with every step counted from outside."""

import json

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge.learners.catalogue import LEARNERS
from basisforge.learners.scorers.choice import race
from basisforge.learners.scorers.scorers import RolloutScorer
from basisforge.policy.constant import Always
from basisforge.policy.matching import in_own_terms
from basisforge.simulation.rollouts import Rollouts
from basisforge.solvers.count_model import CountModel
from basisforge.solvers.network import Network
from basisforge.transitions.names import word_flags

(GREEN,) = (name for name, flag in word_flags("mission", "green") if flag)


class Counted(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return super().step(action)


class Lock(gym.Env):
    """Twelve right choices of three in a row pay 1. Random ones would take half a million steps."""

    observation_space, action_space = gym.spaces.Discrete(13), gym.spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = self.place + 1 if action == self.place**2 % 5 % 3 else 0
        return self.place, float(self.place == 12), self.place == 12, False, {}


class Errand(gym.Env):
    """A sentence says which way to go."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(mission=gym.spaces.Text(30))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.way = self.np_random.integers(2)
        return {"mission": f"Go to the {('red', 'green')[self.way]} door"}, {}

    def step(self, action):
        return {"mission": "done"}, float(action == self.way), True, False, {}


def test_the_explorer_opens_a_lock_that_random_actions_do_not():
    assert basisforge.collect(Lock(), steps=2000).terminated.any()
    sample = basisforge.collect(Lock(), steps=2000, collector="random")
    with pytest.warns(UserWarning, match="Nothing was learned. The sample never reached a reward"):
        basisforge.FixedBasis().fit(sample)
    policy = basisforge.Auto(budget=4000).fit(sample, Lock())
    assert basisforge.simulate(policy, Lock(), 1).steps == 12


def test_the_explorer_rocks_a_car_up_its_hill():
    car = basisforge.make_simulator(gymnasium="MountainCar-v0")
    assert basisforge.collect(car, steps=10_000).terminated.any()


def test_the_cliff_is_walked_by_its_shortest_path():
    cliff = gym.make("CliffWalking-v1")
    policy = basisforge.Auto(budget=2000).fit(basisforge.collect(cliff, steps=3000), cliff)
    assert basisforge.simulate(policy, cliff, 1).returns == -13


def test_text_is_observed():
    policy = basisforge.Auto(budget=200).fit(basisforge.collect(Errand(), steps=200), Errand())
    exec(basisforge.export_source(policy), export := {})
    for act in (policy.act, export["act"]):
        assert [act({"mission": f"Go to the {way} door"}) for way in ("red", "green")] == [0, 1]


@pytest.mark.parametrize("learner", LEARNERS.entries)
@pytest.mark.parametrize(("budget", "rounds"), [(0, None), (37, 2), (1500, 1)])
def test_no_learner_passes_its_budget(learner, budget, rounds):
    env = Counted(gym.make("FrozenLake-v1", is_slippery=False))
    sample = basisforge.collect(env, steps=400)
    quick = {"proposals": 5} if learner == "mhpi" else {}
    policy = LEARNERS.load(learner)(budget=budget, rounds=rounds, **quick).fit(sample, env)
    assert env.steps - 400 == policy.diagnostics["simulator_steps"] <= budget
    assert bool(policy.added) == bool(rounds)


def test_a_network_improves_as_it_collects_and_is_stored_and_exported(tmp_path):
    env = Counted(gym.make("CartPole-v1", max_episode_steps=100))
    sample = basisforge.collect(env, steps=1000, collector="random")
    policy = basisforge.Auto(budget=8000).for_less_data(None).fit(sample, env)
    assert policy.method == "network" and 8000 < env.steps <= 9000
    assert basisforge.simulate(policy, env, 10).returns.mean() > 3 * sample.returns().mean()
    policy.save(tmp_path / "policy.h5")
    exec(basisforge.export_source(basisforge.load_policy(tmp_path / "policy.h5")), export := {})
    seen = policy.added.observations[::100]
    assert [export["act"](row) for row in seen] == policy.choose(seen).tolist()


def test_the_networks_gradient_is_that_of_its_loss():
    rng = np.random.default_rng(0)
    network, inputs = Network(3, 2, rng, codes=2), rng.normal(size=(8, 3)).astype(np.float32)
    network.weights.last[:] = rng.normal(0, 0.02, network.weights.last.shape)
    actions, targets = np.arange(8) % 2, np.full(8, 0.3, np.float32)
    network.update(inputs, actions, targets, 0.0)

    def loss(weights):
        return np.mean((network.values(inputs, weights)[np.arange(8), actions] - targets) ** 2) / 2

    exact = network.weights._make(each.astype(float) for each in network.weights)
    for name, slope in network._gradient._asdict().items():
        shift = 1e-7 * rng.normal(size=slope.shape)
        moved = exact._replace(**{name: getattr(exact, name) + shift})
        assert loss(moved) - loss(exact) == pytest.approx(np.sum(slope * shift), rel=1e-3)


def test_the_count_model_weighs_outcomes_by_their_counts():
    # One action stays for 1 three times in four, and else ends for 5. The other was never tried.
    steps = (
        np.zeros(2, int),
        np.zeros(2, int),
        np.array([1, 5.0]),
        np.array([0.8, 0]),
        np.array([3, 1.0]),
    )
    values = CountModel(np.ones((1, 2), bool), *steps).action_values(untried=-9, sweeps=100)
    np.testing.assert_allclose(values, [[2 / (1 - 0.6), -9]])


@given(st.integers(0, 400), st.integers(2, 9))
def test_a_race_keeps_to_its_steps_and_keeps_the_best(steps, count):
    world = basisforge.make_simulator(gymnasium=Errand()).within(steps)
    schema = world.observed_schema()
    right = in_own_terms(lambda row: int(row[GREEN]), schema)
    episodes = RolloutScorer(Rollouts(world, schema), np.arange(50))
    last = race([*[Always(schema, 0)] * (count - 1), right], episodes)
    assert world.meter.spent <= steps
    if steps >= 300:
        assert (len(last), last[count - 1].mean()) == (2, 1)


def test_a_sweep_is_drawn_and_added_steps_are_kept_and_reruns_are_exact(workflow, tmp_path):
    methods = {
        "table": {
            "learner": "lspi",
            "basis": "indicators",
            "ridge": [0.01, 1],
            "rounds": 2,
            "budget": 800,
        },
        "blind": {"learner": "random-projection", "k": {"sweep": [1]}, "budget": 0},
    }
    lake = {"gymnasium": "FrozenLake-v1", "options": {"is_slippery": False}}
    lost = {
        "source": {"gymnasium": "MountainCar-v0"},
        "samples": {"steps": 300},
        "test_episodes": 2,
    }
    experiments = {
        "lake": {"source": lake, "samples": {"steps": 500}, "methods": methods, "runs": 2},
        "car": lost | {"methods": {"m": {"learner": "lspi"}}},
    }
    tables = []
    for folder in (tmp_path / "one", tmp_path / "two"):
        workflow(folder, {"experiments": experiments})
        tables.append(
            pl.read_csv(folder / "results/metrics.csv").filter(pl.col("metric") != "seconds")
        )
    assert tables[0].equals(tables[1])
    assert set(tables[0]["method"]) == {"m", "table ridge=0.01", "table ridge=1", "blind k=1"}
    added = [
        basisforge.open_transitions(path) for path in folder.glob("results/policies/**/added-*.h5")
    ]
    assert list(map(len, added)) == [400] * 4
    figures = json.loads((folder / "results/figures/lake/summary.json").read_text())["figures"]
    assert {"sweep", "learning"} <= {figure["kind"] for figure in figures}
    assert (
        "m learned nothing in 1 of 1 run.</b> The sample never"
        in (folder / "results/report.html").read_text()
    )
