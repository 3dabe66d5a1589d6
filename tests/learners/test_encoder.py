import gymnasium
import numpy as np
import pytest
from scipy import linalg

import basisforge
from basisforge.features.layers import apply_layer
from basisforge.learners.encoder.blocks import block_spectra, projected_targets
from basisforge.learners.encoder.discovery import Targets, alternate, closed_form
from basisforge.learners.encoder.raw import RawFeatures
from basisforge.simulation.exact import ExactMetrics
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training
from basisforge.transitions.assembly import Decisions, assemble
from basisforge.transitions.schema import Column, Schema

RNG = np.random.default_rng


def wide_table(rows=400, width=11):
    rng = RNG(0)
    seen = rng.normal(size=(rows, width)) @ rng.normal(size=(width, width))
    for row in range(1, rows):
        seen[row, :3] += 0.9 * seen[row - 1, [1, 0, 2]]
    ends, actions = np.arange(rows) % 20 == 19, rng.integers(2, size=rows)
    flags = ends, np.ones(rows, bool), np.roll(ends, 1), ~ends
    schema = Schema(tuple(Column(f"x{i}") for i in range(width)), (0, 1))
    return assemble(schema, Decisions(seen, actions, seen[:, 4] * actions, *flags))


def written_out(sample, rank):
    """Return the truncated block-diagonal A and [A′, R] as the paper has them."""
    raw = apply_layer(RawFeatures.of(sample).inputs, sample.observations)
    blocks = np.eye(2)[sample.actions][:, :, None] * raw[sample.state][:, None]
    for action in range(2):
        left, values, right = np.linalg.svd(blocks[:, action], full_matrices=False)
        blocks[:, action] = left[:, :rank] * values[:rank] @ right[:rank]
    after = np.eye(2)[np.roll(sample.actions, -1)][:, :, None] * raw[sample.next_state][:, None]
    after[sample.terminated] = 0
    return blocks.reshape(len(sample), -1), np.c_[after.reshape(len(sample), -1), sample.rewards]


def targets_of(sample, rank):
    raw = RawFeatures.of(sample)
    spectra = block_spectra(sample, raw, rank, RNG(0))
    targets = projected_targets(sample, raw, spectra, np.roll(sample.actions, -1))
    return targets, np.concatenate([spectrum.values for spectrum in spectra])


@pytest.mark.parametrize(("k", "rank"), [(3, 3), (2, 8)])
def test_alternation_and_the_closed_form_reach_the_residual_of_algorithm_2_as_printed(k, rank):
    sample = wide_table()
    raw, outcomes = written_out(sample, rank)
    decoder = RNG(1).random((2 * k, outcomes.shape[1]))
    for _ in range(200):
        encoder = np.linalg.pinv(raw, 1e-10) @ outcomes @ np.linalg.pinv(decoder)
        decoder = np.linalg.pinv(raw @ encoder) @ outcomes
    residual = np.linalg.norm(raw @ encoder @ decoder - outcomes) / np.linalg.norm(outcomes)
    targets, singular = targets_of(sample, rank)
    assert alternate(targets, 2 * k, 500, 0, RNG(2)).residual == pytest.approx(residual, abs=1e-6)
    assert closed_form(targets, 2 * k, singular, 0).residual == pytest.approx(residual, abs=1e-6)


def test_each_stopping_rule_ends_the_alternation():
    targets, _ = targets_of(wide_table(), 8)
    assert alternate(targets, 4, 2, 0, RNG(0))[2:] == (2, "iterations")
    assert alternate(targets, 4, 5000, 0, RNG(0)).stopped == "no progress"
    exact = Targets(targets.projected, np.sum(targets.projected**2))
    assert alternate(exact, 16, 50, 1e-3, RNG(0))[2:] == (1, "threshold")


@pytest.mark.parametrize("solver", ["lspi", "fitted-q"])
def test_a_supervised_encoder_solves_on_the_features_a_times_e(solver):
    sample = wide_table()
    options = {"gamma": 0, "ridge": 1e-9, "products": False, "solver": solver}
    policy = basisforge.LinearEncoder(k=2, rank=8, **options).fit(sample)
    raw, outcomes = written_out(sample, 8)
    features = np.linalg.svd(raw @ np.linalg.pinv(raw, 1e-10) @ outcomes)[0][:, :4]
    values = policy.values(sample.observations)[sample.state, sample.actions]
    assert values == pytest.approx(features @ features.T @ sample.rewards, abs=1e-5)


@pytest.mark.parametrize("solver", ["lspi", "fitted-q"])
def test_a_common_part_equals_ridge_regression_on_shared_and_own_features(solver):
    sample = wide_table()
    learner = basisforge.FixedBasis(basis="polynomial", degree=1, gamma=0, solver=solver)
    features = learner.fit(sample).features
    policy = learner.solve(
        Training(sample, 0), Design(features, 300 * np.eye(12), None, 2 * np.eye(12))
    )
    rows = features.rows(sample.observations).matrix[sample.state]
    stacked = np.hstack(
        [rows, rows * (sample.actions == 0)[:, None], rows * sample.actions[:, None]]
    )
    penalty = np.diag(np.repeat([2, 300, 300], 12))
    parts = np.linalg.solve(stacked.T @ stacked + penalty, stacked.T @ sample.rewards).reshape(
        3, 12
    )
    assert policy.weights == pytest.approx(parts[0] + parts[1:])


@pytest.fixture(scope="module")
def pixels():
    simulator = basisforge.make_simulator("pendulum-pixels")
    return simulator, basisforge.collect(simulator, episodes=100, seed=500)


def test_as_printed_the_encoder_is_uncentred_pca_for_each_action(pixels):
    simulator, sample = pixels
    policy = basisforge.LinearEncoder(preset="paper", k=10).fit(sample, simulator)
    leading = linalg.svd(sample.observations[sample.state[sample.actions == 2]] / 255, False)[2][
        :10
    ]
    assert linalg.subspace_angles(leading.T, policy.features.projection[2].T).max() < 0.01
    assert policy.diagnostics["alternations"] == 2


def test_the_default_balances_from_pixels(pixels):
    simulator, sample = pixels
    policy = basisforge.LinearEncoder(k=[25, 50]).fit(sample, simulator)
    assert simulator.succeeded(basisforge.simulate(policy, simulator, 20)).mean() >= 0.8


def test_a_rounds_episodes_join_the_sample(pixels):
    simulator, sample = pixels
    options = {"preset": "paper", "k": 8, "rank": 16, "updates": 2, "round_episodes": 20}
    same, more = (
        basisforge.LinearEncoder(**options, rounds=n).fit(sample, simulator) for n in (0, 1)
    )
    assert (same.added, more.added.episodes) == (None, 20)
    assert not np.allclose(np.abs(same.features.projection), np.abs(more.features.projection))


def test_products_pass_the_floor_that_linear_features_meet_in_blackjack():
    game = basisforge.make_simulator("blackjack-digits")
    sample = basisforge.collect(game, episodes=30_000)
    exact = ExactMetrics(game)
    linear, default = (
        basisforge.LinearEncoder(preset=p).fit(sample, game) for p in ("paper", None)
    )
    assert linear.features.learned == 20
    assert 0.39 < exact(linear, 0)["relative_value_error"] < 0.45
    assert exact(default, 0)["relative_value_error"] < 0.25


LEARNERS = [
    basisforge.LinearEncoder(preset="paper", k=6),
    basisforge.LinearEncoder(products=True, validate_iterations=False),
    basisforge.RandomProjection(k=6, validate_iterations=False),
    basisforge.OMPTD(max_features=4),
    basisforge.BatchIFDD(max_features=4, observe="state", solver="fitted-q"),
    basisforge.FixedBasis(basis="rbf", observe="state", preset="paper"),
    basisforge.FixedBasis(basis="indicators", observe="state"),
]


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner.name)
def test_a_stored_policy_has_the_same_values_in_rollouts_as_in_batches(pixels, learner, tmp_path):
    simulator, sample = pixels
    learner.fit(sample).save(tmp_path / "policy.h5")
    policy = basisforge.load_policy(tmp_path / "policy.h5")
    expected = policy.values(sample.observations if policy.schema.image else sample.true_states)
    actor, values = simulator.actor(policy, 0), np.empty(3)
    for state, row in zip(sample.true_states[:40], expected, strict=False):
        actor.values(state, values)
        assert values == pytest.approx(row, abs=1e-3 * np.abs(expected).max())


def test_gymnasium_images_are_stacked_stored_once_and_encoded():
    def make():
        env = gymnasium.make("basisforge/PendulumPixels-v0", horizon=50)
        frame = gymnasium.spaces.Box(0, 255, (35, 52), np.uint8)
        return gymnasium.wrappers.TransformObservation(env, lambda both: both[1], frame)

    gymnasium.register("OneFrame-v0", make, max_episode_steps=50)
    simulator = basisforge.make_simulator(gymnasium="OneFrame-v0", frames=2)
    sample = basisforge.collect(simulator, episodes=150)
    assert sample.schema.image == (2, 35, 52)
    assert len(sample.observations.frames) <= len(sample.observations)
    policy = basisforge.LinearEncoder(k=25, products=False).fit(sample, simulator)
    assert basisforge.simulate(policy, simulator, 10).steps.mean() > 2 * len(sample) / 150


@pytest.mark.parametrize("learner", [basisforge.BatchIFDD, basisforge.OMPTD])
def test_greedy_baselines_first_add_the_conjunction_that_pays(learner):
    rng, ones = RNG(0), np.ones(3000, bool)
    seen = rng.integers(4, size=(3000, 3)).astype(float)
    schema = Schema(tuple(Column(name, "category", (0, 1, 2, 3)) for name in "abc"), (0, 1))
    actions = rng.integers(2, size=3000)
    rewards = actions * (4.0 * ((seen[:, 0] == 1) & (seen[:, 2] == 3)) - 3)
    sample = assemble(schema, Decisions(seen, actions, rewards, ones, ones, ones, ~ones))
    assert learner(max_features=1).fit(sample).rules == ["a = 1 and c = 3"]
