import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basisforge.features.layers import RadialBasis, apply_layer


@given(st.integers(0, 1000), st.sampled_from([0.01, 1, 30, 1e200]))
def test_bumps_are_gaussians_near_and_far(seed, spread):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, spread, (50, 3))
    centres = rng.normal(size=(21, 3))
    sharpness = rng.random(3)
    with np.errstate(over="ignore"):
        expected = np.exp(-((points[:, None] - centres) ** 2) @ sharpness)
    found = apply_layer(RadialBasis.arranged(centres, sharpness, 1), points)
    assert found == pytest.approx(np.c_[points[:, 0], expected], abs=1e-13)
