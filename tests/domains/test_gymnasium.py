import gymnasium
import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from gymnasium import spaces

import basisforge


class Corridor(gymnasium.Env):
    """Walk right to cell 7. Neither cells nor actions are numbered from zero."""

    observation_space = spaces.Dict(cell=spaces.Discrete(5, start=3), lamp=spaces.MultiBinary(1))
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 3
        return self.seen(), self.info()

    def step(self, action):
        assert self.info()["action_mask"][action + 1]
        self.cell += action
        return self.seen(), -1, self.cell == 7, False, self.info()

    def seen(self):
        return {"cell": self.cell, "lamp": self.np_random.integers(2, size=1)}

    def info(self):
        return {"action_mask": np.array([self.cell > 3, 1, 1], np.int8)}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=30, reward_threshold=-4)


@pytest.mark.parametrize("collector", ["random", "sarsa"])
def test_a_users_environment_is_solved_in_its_own_terms(collector):
    simulator = basisforge.make_simulator(gymnasium="Corridor-v0")
    sample = basisforge.collect(simulator, steps=500, collector=collector)
    policy = basisforge.MHPI(proposals=10).fit(sample, simulator)
    assert simulator.succeeded(basisforge.simulate(policy, simulator, 5)).all()
    assert policy.act({"cell": 5, "lamp": 1}) == 1


def test_an_environments_time_limit_is_not_terminal():
    sample = basisforge.collect(basisforge.make_simulator(gymnasium="MountainCar-v0"), episodes=2)
    assert (len(sample), sample.truncated.sum(), sample.terminated.sum()) == (400, 2, 0)


def test_an_unknown_environment_is_named():
    with pytest.raises(ValueError, match="CartPole"):
        basisforge.make_simulator(gymnasium="CartPol-v1")


def test_a_log_with_columns_in_another_order_is_not_scored(root):
    frame = pl.read_csv(root / "data/cartpole.csv")
    swapped = frame.select("angle", "position", "spin", pl.exclude("angle", "position", "spin"))
    simulator = basisforge.make_simulator(gymnasium="CartPole-v1")
    with pytest.raises(basisforge.InputError, match="environment's order"):
        simulator.check_log(basisforge.read_transitions(swapped))


class Careless(gym.Env):
    """Seeds NumPy globally, pays an array, gives no info, and observes text and a mask."""

    action_space = gym.spaces.Discrete(3)
    observation_space = gym.spaces.Dict(
        place=gym.spaces.Box(0, 1, (2,)),
        hand=gym.spaces.Tuple(
            [gym.spaces.Discrete(2), gym.spaces.Dict(ace=gym.spaces.Discrete(2))]
        ),
        mission=gym.spaces.Text(20),
        action_mask=gym.spaces.MultiBinary(3),
    )

    def reset(self, seed=None, options=None):
        np.random.seed(seed)  # noqa: NPY002
        self.place = np.random.random(2)  # noqa: NPY002
        seen = {"place": self.place, "hand": (0, {"ace": 1}), "mission": "go"}
        return seen | {"action_mask": np.array([1, 1, 0])}, None

    def step(self, action):
        paid = np.array([1.0 * (action == (self.place[1] > 0.5)) + 9 * (action == 2)])
        return self.reset()[0], paid, np.True_, False, None


def test_an_environment_may_bend_the_api_and_its_own_observations_serve():
    gym.register("Careless-v0", Careless)
    world = basisforge.make_simulator(gymnasium="Careless-v0")
    policy = basisforge.FixedBasis().fit(basisforge.collect(world, steps=400, seed=2**40))
    exec(basisforge.export_source(policy), export := {})
    for seed in range(20):
        seen = Careless().reset(seed)[0]
        if abs(seen["place"][1] - 0.5) > 0.2:
            best = seen["place"][1] > 0.5
            assert [act(seen, mask=seen["action_mask"]) for act in (policy.act, export["act"])] == [
                best
            ] * 2
