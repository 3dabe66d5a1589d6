import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge.features.bases import polynomial, table_inputs
from basisforge.features.primitives import primitive_features
from basisforge.foundation.grouping import distinct_rows
from basisforge.solvers import training
from basisforge.solvers.recipes import Design


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """A sample in memory, and the same one opened as if it were too large for that."""
    whole = basisforge.collect(
        basisforge.make_simulator("pendulum"), steps=6000, collector="random"
    )
    whole.save(path := tmp_path_factory.mktemp("stream") / "t.h5")
    return whole, basisforge.open_transitions(path, large=1000)


def test_the_sample_and_the_rest_hold_every_step_once_in_whole_episodes(both):
    whole, streamed = both
    chunks = list(streamed.chunks(10_000))
    assert len(streamed) < 1100
    assert streamed.total_steps == len(whole)
    assert sum(chunk.episodes for chunk in chunks) == whole.episodes
    angles = np.concatenate([chunk.observations[chunk.next_state, 0] for chunk in chunks])
    assert np.array_equal(np.sort(angles), np.sort(whole.observations[whole.next_state, 0]))


@pytest.mark.parametrize("kept", [10**8, 5000])
@pytest.mark.parametrize("solver", ["lspi", "fitted-q"])
@pytest.mark.parametrize("basis", [primitive_features, lambda t: polynomial(table_inputs(t), 3)])
def test_streaming_gives_the_weights_of_solving_in_memory(both, basis, solver, kept, monkeypatch):
    learner = basisforge.FixedBasis(solver=solver, iterations=4)
    design = Design(basis(both[0]))
    expected = learner.solve(training.Training(both[0], 0.95), design).weights
    monkeypatch.setattr(training, "_KEPT_NUMBERS", kept)
    streamed = learner.solve(training.Training(both[1], 0.95), design).weights
    assert streamed == pytest.approx(expected, abs=1e-7)


def test_mhpi_searches_on_the_sample_and_solves_on_every_step(both):
    pendulum = basisforge.make_simulator("pendulum")
    learner = basisforge.MHPI(
        max_rules=0, proposals=2, solver="lspi", iterations=1, smoothing=0, short_discount=None
    )
    whole, streamed = (learner.fit(data, pendulum).weights for data in both)
    assert streamed == pytest.approx(whole, abs=1e-7)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=200))
def test_equal_rows_are_numbered_as_a_dictionary_would(rows):
    first, group = distinct_rows(*map(np.array, zip(*rows, strict=True)))
    distinct = list(dict.fromkeys(rows))
    assert [rows[i] for i in first] == distinct
    assert group.tolist() == list(map(distinct.index, rows))
