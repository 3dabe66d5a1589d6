import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge.domains.enumeration import finite_model
from basisforge.features.rows import SparseRows
from basisforge.foundation.grouping import distinct_rows
from basisforge.solvers.dynamic_programming import optimal_values, policy_values
from basisforge.solvers.problem import Batch, Steps, return_bounds
from basisforge.solvers.recipes import Recipe
from basisforge.solvers.training import Training


def plain_lspi(features, actions, rewards, following, terminated, count, gamma, iterations):
    """LSPI as printed: dense state-action features, and the system built afresh each time."""

    def placed(rows, chosen):
        return (np.eye(count)[chosen][:, :, None] * rows[:, None]).reshape(len(rows), -1)

    weights = np.zeros((count, features.shape[1]))
    before = placed(features, actions)
    for _ in range(iterations):
        after = placed(following, (following @ weights.T).argmax(axis=1)) * ~terminated[:, None]
        system = before.T @ (before - gamma * after) + 1e-3 * np.eye(weights.size)
        weights = np.linalg.solve(system, before.T @ rewards).reshape(weights.shape)
    return weights


def random_sample(seed, boolean, n=700, k=6):
    rng = np.random.default_rng(seed)
    features, following = rng.normal(size=(2, n, k))
    if boolean:
        features, following = features > 0.3, following > 0.3
    return features, rng.integers(3, size=n), rng.normal(size=n), following, rng.random(n) < 0.2


@given(st.integers(0, 1000), st.booleans())
def test_lspi_equals_the_printed_algorithm(seed, boolean):
    sample = random_sample(seed, boolean)
    result = basisforge.lspi(*sample, n_actions=3, gamma=0.9, max_iterations=4)
    assert result.weights == pytest.approx(plain_lspi(*sample, 3, 0.9, 4), abs=1e-9)


@pytest.mark.parametrize("solver", ["lspi", "fitted-q"])
@pytest.mark.parametrize(
    ("domain", "options"), [("maze", {"noise": 0.2}), ("maze", {}), ("blocksworld", {})]
)
def test_indicator_features_give_dynamic_programming(exhaustive, solver, domain, options):
    model, sample = exhaustive(basisforge.make_simulator(domain, **options), 60)
    numbers = distinct_rows(np.vstack([model.states, sample.observations]))[1]
    rows = SparseRows(numbers[len(model.states) :, None].astype(np.int32), numbers.max() + 1)
    recipe = Recipe(Training(sample, 0.95), solver, 1000, 1e-10 * np.eye(rows.k))
    *_, solution = recipe.iterates([Batch(rows, rows, sample.legal, Steps.of(sample))], rows.k)
    learned = solution.weights.T[: len(model.states)]
    assert solution.converged
    assert learned[model.legal] == pytest.approx(optimal_values(model, 0.95)[model.legal], abs=1e-4)


@pytest.mark.parametrize(("blocks", "states", "steps"), [(4, 73, 3.75), (3, 13, 2.5), (5, 501, 5)])
def test_blocksworld_optimum_is_a_move_and_a_quarter_for_each_block(blocks, states, steps):
    model = finite_model(basisforge.make_simulator("blocksworld", blocks=blocks))
    values = optimal_values(model, 1.0)
    assert len(model.states) + 1 == states
    assert 1 + (1 - values[0].max()) / 0.001 == pytest.approx(steps)
    assert policy_values(model, np.eye(blocks**2)[values.argmax(axis=1)], 1.0, 100)[
        0
    ] == pytest.approx(values[0].max())


def test_the_shortest_path_through_the_maze_has_twenty_steps():
    values = optimal_values(finite_model(basisforge.make_simulator("maze")), 1.0)
    assert values[0].max() == pytest.approx(1 - 19 * 0.001)


@pytest.mark.parametrize(("terminated", "value"), [(True, 1.0), (False, 20.0)])
def test_only_a_terminal_state_ends_the_value(terminated, value):
    result = basisforge.lspi(
        [[1.0]], [0], [1], [[1.0]], [terminated], n_actions=1, gamma=0.95, ridge=0
    )
    assert result.weights[0, 0] == pytest.approx(value)


def test_a_mask_binds_in_the_backup():
    sample = np.ones((2, 1)), [0, 1], [0, 1], np.ones((2, 1)), [False, False]
    only_first = [[True, False]] * 2
    result = basisforge.lspi(*sample, n_actions=2, gamma=0.5, ridge=0, next_legal=only_first)
    assert result.weights.ravel() == pytest.approx([0, 1])


def test_running_out_of_iterations_is_reported():
    sample = random_sample(0, False)
    options = {"n_actions": 3, "gamma": 0.5}
    assert basisforge.lspi(*sample, **options, max_iterations=1)[1:] == (False, 1)
    assert basisforge.lspi(*sample, **options, max_iterations=50).converged


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (1, np.full(700, 3), "actions must be whole numbers from 0 to 2"),
        (2, np.full(700, np.nan), "rewards is not finite at step 0"),
        (3, np.ones((700, 2)), r"next_features must have the shape \(700, 6\)"),
    ],
)
def test_bad_arrays_are_named(place, value, message):
    sample = list(random_sample(0, False))
    sample[place] = value
    with pytest.raises(basisforge.InputError, match=message):
        basisforge.lspi(*sample, n_actions=3, gamma=0.9)


def test_the_pendulums_returns_lie_between_falling_and_balancing_for_ever():
    sample = basisforge.collect(basisforge.make_simulator("pendulum"))
    assert return_bounds(sample, 0.95) == pytest.approx((-1, 0.01 / 0.05))


@given(st.integers(0, 1000), st.sampled_from([1, 5, 16, 17, 40]), st.sampled_from([2, 3, 12]))
def test_dense_lspi_equals_the_printed_algorithm_at_any_width(seed, k, count):
    features, _, *rest = random_sample(seed, False, 1500, k)
    sample = features, np.random.default_rng(seed).integers(count, size=1500), *rest
    result = basisforge.lspi(*sample, n_actions=count, gamma=0.5, max_iterations=3)
    assert result.weights == pytest.approx(plain_lspi(*sample, count, 0.5, 3), abs=1e-8)


@given(st.integers(0, 1000))
def test_fewer_steps_than_weights_give_the_printed_algorithms_weights(seed):
    sample = random_sample(seed, True, n=25, k=30)
    result = basisforge.lspi(*sample, n_actions=3, gamma=0.9, max_iterations=4)
    assert result.weights == pytest.approx(plain_lspi(*sample, 3, 0.9, 4), abs=1e-7)
