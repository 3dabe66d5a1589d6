"""The same work in vectorised NumPy, as a careful user would write it."""

import numpy as np

from basisforge.domains.enumeration import finite_model


def placed(features, actions, count):
    blocks = np.zeros((len(features), count, features.shape[1]))
    blocks[np.arange(len(features)), actions] = features
    return blocks.reshape(len(features), -1)


def lspi_weights(rows, sample, gamma):
    """Yield five iterations' weights."""
    count = len(sample.schema.actions)
    legal = sample.allowed()[sample.next_state]
    before = placed(rows[sample.state], sample.actions, count)
    after = rows[sample.next_state]
    following = np.roll(sample.actions, -1)
    for _ in range(5):
        change = before - gamma * placed(after * ~sample.terminated[:, None], following, count)
        system = before.T @ change + 1e-3 * np.eye(before.shape[1])
        weights = np.linalg.solve(system, before.T @ sample.rewards).reshape(count, -1)
        following = np.where(legal, after @ weights.T, -np.inf).argmax(axis=1)
        yield weights


def finite_rollouts(simulator, features):
    """Return a function that runs one episode on a table of the domain's outcomes."""
    model, rng = finite_model(simulator), np.random.default_rng(0)
    rows = features.rows(model.states).dense()
    edges = model.moves.toarray().cumsum(axis=1)

    def run(weights):
        actions = np.where(model.legal, rows @ weights.T, -np.inf).argmax(axis=1)
        state = 0
        for chance in rng.random(simulator.horizon):
            state = edges[state * len(weights) + actions[state]].searchsorted(chance)
            if state == len(rows):
                break

    return run


def acceleration(angle, velocity, force):
    sin, cos = np.sin(angle), np.cos(angle)
    return (9.8 * sin - 0.1 * cos * (velocity**2 * sin + force)) / (2 / 3 - 0.1 * cos**2)


def pendulum_rollouts(simulator, features):
    rng = np.random.default_rng(0)

    def run(weights):
        state = rng.uniform(-0.2, 0.2, 2)
        for noise in rng.uniform(-10, 10, simulator.horizon):
            active = features.first[:2] + (features.edges <= state[:, None]).sum(axis=1) - 1
            force, slopes = 50 * (weights[:, active].sum(axis=1).argmax() - 1) + noise, [0]
            for reach in (0, 0.05, 0.05, 0.1):
                angle, velocity = state + reach * slopes[-1]
                slopes.append(np.array([velocity, acceleration(angle, velocity, force)]))
            state = (state + np.dot([1, 2, 2, 1], slopes[1:]) / 60).clip(-2, 2)
            if abs(state[0]) >= np.pi / 2:
                break

    return run


def pixel_steps(images, steps):
    """Take greedy steps of the pendulum with a weight image for each action."""
    y, x = np.mgrid[30:-5:-1, -25.5:26.5]

    def frame(angle):
        along = (x * np.sin(angle) + y * np.cos(angle)).clip(0, 24)
        squared = (x - along * np.sin(angle)) ** 2 + (y - along * np.cos(angle)) ** 2
        return np.where(squared < 36, np.exp(-squared / 8), 0).ravel()

    angle, velocity, later = 0.0, 0.0, frame(0)
    for noise in np.random.default_rng(0).uniform(-10, 10, steps):
        earlier, later = later, frame(angle)
        force = 50 * ((images @ np.concatenate([earlier, later])).argmax() - 1) + noise
        velocity = np.clip(velocity + 0.1 * acceleration(angle, velocity, force), -2, 2)
        angle = (angle + 0.1 * velocity) * (abs(angle) < np.pi / 2)


def algorithm_2(sample, k):
    """Run the encoder's algorithm as printed, on dense matrices, for two alternations."""
    pixels = sample.observations[:] / 255
    count = len(sample.schema.actions)
    raw = placed(pixels[sample.state], sample.actions, count)
    after = pixels[sample.next_state] * ~sample.terminated[:, None]
    outcomes = np.c_[placed(after, np.roll(sample.actions, -1), count), sample.rewards]
    inverse, width = np.zeros(raw.T.shape), pixels.shape[1]
    for action in range(count):
        rows = sample.actions == action
        columns = slice(action * width, (action + 1) * width)
        left, values, right = np.linalg.svd(raw[rows, columns], full_matrices=False)
        inverse[columns, rows] = right[:k].T / values[:k] @ left[:, :k].T
    decoder = np.random.default_rng(0).random((k * count, outcomes.shape[1]))
    for _ in range(2):
        encoder = inverse @ outcomes @ np.linalg.pinv(decoder)
        decoder = np.linalg.pinv(raw @ encoder) @ outcomes
