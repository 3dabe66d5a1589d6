import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.integrate import solve_ivp
from scipy.stats import kstest

import basisforge
from basisforge.domains.catalogue import DOMAINS
from basisforge.domains.chance import uniform
from basisforge.domains.enumeration import finite_model
from basisforge.solvers.dynamic_programming import policy_values


@pytest.mark.parametrize("name", [n for n in gymnasium.registry if n.startswith("basisforge/")])
def test_every_domain_passes_gymnasiums_checks(name):
    env = gymnasium.make(name)
    check_env(env.unwrapped, skip_render_check=True)
    assert env.reset(seed=0)[1]["action_mask"].shape == (env.action_space.n,)


@pytest.mark.parametrize("imports", ["basisforge, gymnasium", "gymnasium, basisforge"])
def test_environments_register_in_either_import_order(imports):
    code = f"import {imports}; print(sum('basisforge' in name for name in gymnasium.registry))"
    assert int(subprocess.check_output([sys.executable, "-c", code])) == len(DOMAINS.entries)


@pytest.mark.parametrize("angle", [-1.2, -0.2, 0.0, 0.7])
def test_a_pendulum_step_follows_its_differential_equation(angle):
    def slope(_, state):
        sin, cos = np.sin(state[0]), np.cos(state[0])
        push = 9.8 * sin - 0.1 * state[1] ** 2 * np.sin(2 * state[0]) / 2 - 0.1 * cos * 5
        return state[1], push / (2 / 3 - 0.1 * cos**2)

    state = np.array([angle, 0.3])
    exact = solve_ivp(slope, (0, 0.1), state, rtol=1e-10).y[:, -1]
    basisforge.make_simulator("pendulum").dynamics().step(state, 1, 0.75)
    assert state == pytest.approx(exact, abs=1e-3)


def test_chances_are_uniform_along_an_episode_and_across_seeds():
    assert kstest([uniform(7, step) for step in range(3000)], "uniform").pvalue > 0.01
    assert kstest([uniform(seed, -1) for seed in range(3000)], "uniform").pvalue > 0.01


def test_rollouts_agree_with_the_exact_value():
    maze = basisforge.make_simulator("maze", noise=0.2)
    policy = basisforge.MHPI(proposals=50).fit(basisforge.collect(maze), maze)
    model = finite_model(maze)
    exact = policy_values(model, np.eye(4)[policy.choose(model.states, model.legal)], 1.0, 100)[0]
    returns = basisforge.simulate(policy, maze, episodes=20_000).returns
    assert returns.mean() == pytest.approx(exact, abs=4 * returns.std() / 20_000**0.5)


@pytest.mark.parametrize("collector", ["random", "sarsa"])
@pytest.mark.parametrize("domain", list(DOMAINS.entries))
def test_a_sample_has_its_size_legal_actions_and_one_flag_at_each_end(domain, collector):
    simulator = basisforge.make_simulator(domain)
    sample = basisforge.collect(simulator, steps=333, collector=collector, until_goal=False)
    last = ~sample.continued
    assert len(sample) == 333
    assert np.array_equal(sample.terminated ^ sample.truncated, last)
    assert last.sum() == sample.episodes
    assert sample.legal is None or sample.legal[sample.state, sample.actions].all()


def test_logged_probabilities_are_those_of_the_behaviour():
    sample = basisforge.collect(basisforge.make_simulator("pendulum"), steps=30_000)
    # The inverse probability of the action taken has the number of actions as its mean.
    assert (1 / sample.probabilities).mean() == pytest.approx(3, rel=0.05)


def test_the_maze_is_drawn_again_until_the_goal_is_seen():
    samples = [basisforge.collect(basisforge.make_simulator("maze"), seed=s) for s in range(12)]
    assert all(sample.terminated.any() for sample in samples)
    assert max(sample.provenance["draws"] for sample in samples) > 1
