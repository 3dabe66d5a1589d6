import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

import basisforge
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.planning.planner import make_plan

METHOD = {"learner": "mhpi", "proposals": 300, "checkpoint_seconds": 0.05}
CONFIG = {
    "experiments": {"p": {"source": {"domain": "pendulum"}, "runs": 2, "methods": {"m": METHOD}}}
}
BASISFORGE = Path(sys.executable).with_name("basisforge")
METRICS = "results/metrics.csv"


def test_a_chain_resumes_from_its_checkpoint_and_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    pendulum = basisforge.make_simulator("pendulum")
    sample = basisforge.collect(pendulum)
    options = {"budget": 400_000, "checkpoint_seconds": 0}
    unbroken = basisforge.MHPI(**options).fit(sample, pendulum)
    calls = []
    evaluate = Candidates.evaluate

    def counted(candidates, state):
        calls.append(state)
        if len(calls) == 20:
            raise KeyboardInterrupt
        return evaluate(candidates, state)

    monkeypatch.setattr(Candidates, "evaluate", counted)
    learner = basisforge.MHPI(**options, checkpoint=tmp_path / "chain")
    with pytest.raises(KeyboardInterrupt):
        learner.fit(sample, pendulum)
    resumed = learner.fit(sample, pendulum)
    # Two never finished: the one that crashed, and the one in which the budget ran out.
    assert len(calls) == unbroken.diagnostics["evaluations"] + 2
    np.testing.assert_equal(resumed.diagnostics["chain"], unbroken.diagnostics["chain"])
    assert resumed.diagnostics["simulator_steps"] == unbroken.diagnostics["simulator_steps"]


@pytest.mark.slow
def test_after_kill_9_finished_runs_are_kept_and_the_numbers_are_the_same(workflow, tmp_path):
    workflow(calm := tmp_path / "calm", CONFIG, METRICS)
    (killed := tmp_path / "killed").mkdir()
    (killed / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    process = subprocess.Popen(
        [BASISFORGE, "run", "config.yaml", "--cores", "1"],
        cwd=killed,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    while not list(killed.glob("results/.jobs/learn/*/*/*/*/*.work/run-1.checkpoint")):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert not list(killed.glob("results/policies/**/*.h5"))
    finished = next(killed.glob("results/.jobs/**/done/run-0.h5")).read_bytes()
    workflow(killed, CONFIG, "--unlock")
    workflow(killed, CONFIG, METRICS)
    assert next(killed.glob("results/policies/**/run-0.h5")).read_bytes() == finished
    one, other = (
        pl.read_csv(f / METRICS).filter(pl.col("metric") != "seconds") for f in (calm, killed)
    )
    assert one.equals(other)


def test_a_failed_jobs_cause_shows_on_the_console(workflow, tmp_path):
    (tmp_path / "log.csv").write_text("x,action,reward,done\n1,a,,1\n")
    config = {"experiments": {"e": {"source": {"log": "log.csv"}, "methods": {"m": METHOD}}}}
    assert (
        "row 2, column 'reward': the reward is missing"
        in workflow(tmp_path, config, status=1).stderr
    )


def test_a_write_that_runs_out_of_room_leaves_the_earlier_file(tmp_path):
    (tmp_path / "t.h5").write_bytes(b"earlier")
    code = (
        "import basisforge as b, resource as r; sample = b.collect(b.make_simulator('pendulum'));"
        "r.setrlimit(r.RLIMIT_FSIZE, (20_000, 20_000)); sample.save('t.h5')"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "File too large" in done.stderr
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("t.h5", b"earlier")]


def test_inputs_are_read_while_another_process_holds_a_lock(tmp_path):
    basisforge.collect(basisforge.make_simulator("maze")).save(path := tmp_path / "t.h5")
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert len(basisforge.read_transitions(path)) == 200


def test_a_retry_and_a_larger_sample_ask_for_more():
    experiment = CONFIG["experiments"]["p"] | {"samples": {"steps": [1000, 10**7]}}
    plan = make_plan({"experiments": {"p": experiment}})
    small, large = plan.jobs["learn"]
    for need in (plan.memory, plan.minutes):
        assert need("learn", small, 1) < need("learn", small, 2) < need("learn", large, 1)


def test_a_lone_job_shares_its_runs_among_the_cores_and_reports_their_failure(workflow, tmp_path):
    experiment = CONFIG["experiments"]["p"] | {"source": {"domain": "pendulum-pixels"}}
    printed = workflow(tmp_path, {"experiments": {"p": experiment}}, status=1).stderr
    assert "threads: 2" in printed
    assert printed.count("Error: images have no binary primitives") >= 1
    assert not list(tmp_path.glob("results/policies/**/*.h5"))
