"""The two rules of choice, on terms whose means and standard errors are known."""

import numpy as np
import pytest

from basisforge.foundation.selection import is_clear, simplest

LUCK = np.random.default_rng(0).normal(0, 50, 100)  # shared, so that pairing takes it out
NOISE = np.tile([-10.0, 10.0], 50)  # with a standard error of 1


@pytest.mark.parametrize(("lead", "chosen"), [(-1, 0), (0.9, 0), (1.1, 1)])
def test_the_simpler_stays_within_one_standard_error(lead, chosen):
    assert simplest([LUCK, LUCK + NOISE + lead]) == chosen


def test_the_bar_is_the_best_and_an_error_beyond_the_scatter_lowers_it():
    scores = [LUCK, LUCK + 0.8, LUCK + NOISE + 1.6]
    assert simplest(scores) == 1
    assert simplest(scores, extra_errors=np.ones(3)) == 0


@pytest.mark.parametrize(
    ("lead", "margin", "clear"), [(1.9, 0, False), (2.1, 0, True), (2.1, 0.2, False)]
)
def test_a_clear_lead_passes_its_margin_by_two_standard_errors(lead, margin, clear):
    assert is_clear(NOISE + lead, margin) == clear
