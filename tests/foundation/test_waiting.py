"""Time limits, reports of progress, and the second core."""

import logging
import os
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basisforge import InputError
from basisforge.foundation import clock, progress
from basisforge.foundation.processes import side_by_side
from basisforge.foundation.seeds import spaced


def test_work_stops_at_the_inner_of_two_limits_and_compiling_is_free(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr(clock.time, "perf_counter", lambda: seconds[0])

    def done():
        return [seconds.__setitem__(0, seconds[0] + 1) for _ in clock.in_time(range(100))]

    with clock.time_limit(20), clock.time_limit(50):
        with clock.time_for("teacher", turns=2):
            assert len(done()) == 5
        with clock.off_the_clock():
            seconds[0] += 1000
        assert len(done()) == 15
        assert len(done()) == 1
    assert len(done()) == 100


def test_a_step_that_says_nothing_itself_is_logged_and_nothing_is_printed(
    monkeypatch, caplog, capsys
):
    monkeypatch.setattr(progress, "_PAUSE", 1)
    with caplog.at_level(logging.INFO, "basisforge"), progress.doing("fitting"):
        for _ in progress.progress([1], "solving"):
            while not caplog.messages:
                time.sleep(0.05)
    assert caplog.messages[0].endswith(" fitting: solving (1 of 1)")
    assert capsys.readouterr().err == ""


def test_the_second_core_gives_back_its_result_or_its_error():
    def refuse():
        raise InputError("no such column")

    assert len(set(side_by_side(os.getpid, os.getpid, 2))) == 2
    assert len(set(side_by_side(os.getpid, os.getpid, 1))) == 1
    with pytest.raises(InputError, match="no such column"):
        side_by_side(os.getpid, refuse, 2)


@given(st.integers(1, 5000), st.integers(1, 500))
def test_spaced_rows_are_distinct_and_about_as_many_as_asked(count, most):
    rows = spaced(count, most)
    assert min(count, most) / 2 <= len(rows) <= most
    assert (np.diff(rows) > 0).all()
    assert 0 <= rows[0] <= rows[-1] < count


def test_spaced_rows_do_not_keep_in_step_with_actions_that_take_turns():
    assert np.mean(spaced(20_000, 10_000) % 2) == pytest.approx(0.5, abs=0.02)
