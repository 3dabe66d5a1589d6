import gzip

import h5py
import numpy as np
import pytest

import basisforge
from basisforge.domains.enumeration import finite_model
from basisforge.solvers.dynamic_programming import optimal_values


def test_blackjacks_optimum_is_the_known_one():
    model = finite_model(basisforge.make_simulator("blackjack-digits"))
    values = optimal_values(model, 1.0)
    assert len(model.states) == 200
    assert model.start @ values.max(axis=1) == pytest.approx(-0.046556, abs=1e-6)
    hits = {tuple(state) for state in model.states[values.argmax(axis=1) == 1]}
    assert {(0, 12, 3), (0, 16, 7), (1, 18, 9)} <= hits
    assert not {(0, 12, 4), (0, 17, 1), (1, 18, 8)} & hits


@pytest.mark.parametrize("angle", [0.0, 0.4, -1.5, 1.7])
def test_a_frame_glows_with_the_distance_from_the_pole(angle):
    simulator = basisforge.make_simulator("pendulum-pixels")
    frames = simulator.observe(np.array([[angle + 0.1, 1.0]]), np.random.default_rng(0))[0].reshape(
        2, 35, 52
    )
    pole = 25.5 + 30j + np.linspace(0, 24, 2000) * (np.sin(angle) - 1j * np.cos(angle))
    distance = np.abs((np.arange(52) + 1j * np.arange(35)[:, None])[..., None] - pole).min(axis=2)
    glow = np.exp(-(distance**2) / 8) * (distance < 6)
    assert frames[0] / 255 == pytest.approx(glow, abs=0.012)


def test_a_file_holds_each_frame_once_and_compressed(tmp_path):
    sample = basisforge.collect(basisforge.make_simulator("pendulum-pixels"), episodes=30)
    sample.save(tmp_path / "t.h5")
    with h5py.File(tmp_path / "t.h5") as file:
        frames = file["observations/frames"]
        assert len(np.unique(frames, axis=0)) == len(frames) <= len(sample) + 2 * 30
        assert frames.id.get_storage_size() < frames.nbytes / 4
    loaded = basisforge.read_transitions(tmp_path / "t.h5")
    assert np.array_equal(loaded.observations[:], sample.observations[:])


@pytest.mark.parametrize("form", ["idx", "npz"])
def test_a_users_mnist_files_show_the_states_digits(tmp_path, form):
    labels = np.arange(30, dtype=np.uint8) % 10
    images = np.repeat(labels, 784).reshape(30, 28, 28)
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(
        gzip.compress(bytes(16) + images.tobytes())
    )
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(bytes(8) + labels.tobytes())
    np.savez(tmp_path / "mnist.npz", x_train=images, y_train=labels)
    place = tmp_path if form == "idx" else tmp_path / "mnist.npz"
    game = basisforge.make_simulator("blackjack-digits", mnist=place, images_per_digit=3)
    seen = game.observe(np.array([[1.0, 19, 10], [0, 12, 1]]), np.random.default_rng(0))
    assert seen[:][:, ::784].tolist() == [[1, 7, 0], [0, 0, 1]]
    with pytest.raises(basisforge.InputError, match="a digit has only 3 images"):
        basisforge.collect(
            basisforge.make_simulator("blackjack-digits", mnist=place, images_per_digit=4)
        )


def test_a_rollout_sees_the_values_that_its_pictures_give():
    simulator = basisforge.make_simulator("pendulum-pixels")
    rng = np.random.default_rng(0)
    sample = basisforge.collect(simulator, episodes=20)
    for options in ({"k": 10, "products": False}, {"products": True}, {"preset": "paper"}):
        policy = basisforge.LinearEncoder(**options).fit(sample, simulator)
        states = sample.true_states[:30]
        actor = simulator.actor(policy, 0)
        values = np.empty(3)
        expected = policy.values(simulator.observe(states, rng))
        for row in [*range(30)] * 2:  # the second time, from what it remembered
            actor.values(states[row], values)
            assert values == pytest.approx(expected[row], abs=1e-4)
