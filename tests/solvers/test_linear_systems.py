import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basisforge import InputError
from basisforge.solvers.linear_systems import solved_in_part


@given(st.integers(0, 1000), st.sampled_from([1, 7, 90, 200]), st.booleans())
def test_a_sparse_system_with_an_empty_diagonal_gives_back_its_known_solution(seed, size, sparse):
    rng = np.random.default_rng(seed)
    kept, known = rng.permutation(size + 3)[:size], rng.normal(size=size)
    part = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.05)
    part += 10 * np.eye(size)[rng.permutation(size)]
    matrix, target = np.full((size + 3, size + 3), np.nan), np.full(size + 3, np.nan)
    matrix[np.ix_(kept, kept)], target[kept] = part, part @ known
    assert solved_in_part(matrix, target, kept, sparse) == pytest.approx(known, abs=1e-9)


@pytest.mark.parametrize("sparse", [True, False])
def test_a_singular_system_is_named(sparse):
    with pytest.raises(InputError, match="singular"):
        solved_in_part(np.ones((2, 2)), np.array([1.0, 2.0]), np.arange(2), sparse)
