"""Images in any form, the lifts, and the objectives that choose their codes."""

import json

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge.domains.picture_tasks import Catch
from basisforge.features.conjunctions import conjunctions
from basisforge.features.layers import apply_layer
from basisforge.learners.encoder.bellman import fixed_codes
from basisforge.learners.encoder.components import Components
from basisforge.report.codes import code_errors
from basisforge.simulation.metrics import simulated_metrics


def shown_as(space, change):
    return gym.wrappers.TransformObservation(Catch(6), change, space)


def agrees_with_its_export(policy, observations, folder):
    policy.save(folder / "policy.h5")
    exec(basisforge.export_source(basisforge.load_policy(folder / "policy.h5")), export := {})
    return [export["act"](each) for each in observations] == list(map(policy.act, observations))


@pytest.fixture(scope="module")
def catching():
    return basisforge.collect(Catch(6), steps=2000, collector="random")


FORMS = {
    "bool": (gym.spaces.Box(0, 1, (6, 6, 3), bool), lambda x: x > 0),
    "0 and 1": (gym.spaces.Box(0, 1, (6, 6, 3), np.uint8), lambda x: x.astype(np.uint8)),
    "floats": (gym.spaces.Box(-1, 1, (6, 6, 3)), lambda x: 2.0 * x - 1),
    "in a Dict": (
        gym.spaces.Dict(pixels=gym.spaces.MultiBinary((6, 6, 3))),
        lambda x: {"pixels": x},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_and_scale_of_pixels_change_nothing(catching, form, tmp_path):
    env, learner = (
        shown_as(*FORMS[form]),
        basisforge.LinearEncoder(k=8, products=False, validate_iterations=False),
    )
    sample = basisforge.collect(env, steps=2000, collector="random")
    policy, plain = learner.fit(sample), learner.fit(catching)
    np.testing.assert_allclose(
        policy.values(sample.observations), plain.values(catching.observations), atol=1e-3
    )
    seen = [env.reset(seed=seed)[0] for seed in range(8)]
    assert list(map(policy.act, seen)) == [plain.act(Catch(6).reset(seed=s)[0]) for s in range(8)]
    assert agrees_with_its_export(policy, seen, tmp_path)


def test_channels_that_come_first_are_parts_in_a_simulator_and_in_a_log(catching, tmp_path):
    env = shown_as(gym.spaces.Box(0, 1, (3, 6, 6)), lambda x: 1.0 * x.transpose(2, 0, 1))
    sample = basisforge.collect(env, steps=2000, collector="random")
    arrays = {"actions": sample.actions, "rewards": sample.rewards, "terminals": sample.terminated}
    pixels = sample.observations[sample.state].reshape(-1, 3, 6, 6)
    np.savez(tmp_path / "log.npz", observations=pixels / 255, **arrays)
    log = basisforge.read_transitions(tmp_path / "log.npz")
    assert log.schema.image == sample.schema.image == (3, 6, 6)
    assert len(log.observations.frames) <= 36
    assert np.array_equal(log.observations[log.state], sample.observations[sample.state])


def test_an_image_log_streams(catching, tmp_path):
    catching.save(tmp_path / "log.h5")
    streamed = basisforge.open_transitions(tmp_path / "log.h5", large=1000)
    assert len(streamed) < 500 and streamed.total_steps == 2000
    sums = sum(part.observations[part.state].sum(axis=0) for part in streamed.parts())
    assert np.array_equal(sums, catching.observations[catching.state].sum(axis=0))


@given(st.integers(0, 3), st.integers(0, 3))
def test_a_pair_counts_wherever_it_is(catching, down, across):
    lift = conjunctions(catching)

    def pairs(row, column, slant):
        screen = np.zeros((6, 6, 3))
        screen[row, column, 0] = screen[row + 1, column + slant, 1] = 255
        return np.flatnonzero(apply_layer(lift, screen.reshape(1, -1))[0, 108:]).tolist()

    assert len(pairs(0, 0, 1)) == 1
    assert pairs(down, across, 1) == pairs(0, 0, 1) != pairs(down, across, 0)


def test_a_few_codes_catch_every_ball(catching, tmp_path):
    policy = basisforge.Auto(budget=3000).fit(catching, Catch(6))
    assert policy.features.learned == 16
    assert basisforge.simulate(policy, Catch(6)).returns.mean() > 0.9
    assert agrees_with_its_export(policy, catching.observations[:30], tmp_path)


def test_without_a_simulator_an_estimate_prefers_the_bellman_objective_for_catching():
    sample = basisforge.collect(Catch(6), steps=8000, collector="random")
    assert basisforge.simulate(basisforge.Auto().fit(sample), Catch(6)).returns.mean() > 0.7


def test_the_kernel_lift_carries_over_to_unseen_handwriting(tmp_path):
    game = basisforge.make_simulator("blackjack-digits", images_per_digit=60, unseen_images=40)
    sample, tests = (basisforge.collect(each, episodes=20_000) for each in (game, game.for_tests()))
    assert not {*map(bytes, sample.observations.frames)} & {*map(bytes, tests.observations.frames)}
    kernel, plain = (
        basisforge.LinearEncoder(products=True, lift=lift, validate_iterations=False, budget=0).fit(
            sample, game
        )
        for lift in ("kernel", "none")
    )
    own, other = (simulated_metrics(each, game, 10, 0)["exact_return"] for each in (kernel, plain))
    assert own > other
    assert agrees_with_its_export(kernel, tests.observations[:10], tmp_path)


def test_no_centre_of_a_logs_policy_is_one_of_its_pictures():
    game = basisforge.make_simulator("blackjack-digits", images_per_digit=400)
    log = basisforge.collect(game, episodes=150).with_min_episodes(5)
    features = basisforge.LinearEncoder(lift="kernel", budget=0).fit(log, game).features
    points = features._replace(expansion=None).rows(log.observations).dense().reshape(-1, 40)
    gaps = np.linalg.norm(points[:, None] - features.expansion.lower.centres, axis=2)
    assert gaps.min() > 0.05


def test_codes_that_hold_the_whole_screen_predict_it_better_than_few(catching):
    rng = np.random.default_rng(0)
    pixels = Components.of(catching, 108, rng).features()
    few, every = (
        next(code_errors(fixed_codes(pixels, catching, "random", k, rng), catching))
        for k in (2, pixels.k)
    )
    assert every["feature"] < few["feature"]


def test_the_report_shows_the_codes_beside_fixed_ones(workflow, tmp_path):
    source = {"gymnasium": "basisforge.domains.picture_tasks:basisforge/ClutteredPendulum-v0"}
    methods = {"m": {"learner": "encoder", "k": 4, "products": False, "budget": 0}}
    experiment = {
        "source": source,
        "samples": {"steps": 300},
        "methods": methods,
        "test_episodes": 2,
    }
    workflow(tmp_path, {"experiments": {"e": experiment}})
    summary = json.loads((tmp_path / "results/figures/e/summary.json").read_text())
    rows = summary["methods"][0]["codes"]
    assert [(row["name"], row["k"]) for row in rows] == [
        ("The encoder", 4),
        ("PCA", 4),
        ("Random projection", 4),
    ]
    assert "encoder" in [figure["kind"] for figure in summary["figures"]]


@pytest.mark.parametrize("lift", ["conjunctions", "kernel"])
def test_one_code_of_a_lifted_table_holds_what_no_column_does(lift, tmp_path):
    cells = np.random.default_rng(0).integers(2, size=(2000, 5))
    log = {f"cell_{i}": np.array(["x", "o"])[column] for i, column in enumerate(cells.T[:4])}
    unlike = cells[:, 0] ^ cells[:, 1]
    log = pl.DataFrame(log | {"action": cells[:, 4], "reward": 1 * (cells[:, 4] == unlike)})
    learner = basisforge.LinearEncoder(objective="bellman", lift=lift, k=1)
    policy, rows = learner.fit(basisforge.read_transitions(log)), log.head(30).to_dicts()
    assert (policy.features.learned, list(map(policy.act, rows))) == (1, unlike[:30].tolist())
    assert agrees_with_its_export(policy, rows, tmp_path)
