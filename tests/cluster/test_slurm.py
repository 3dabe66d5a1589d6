import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

METHODS = {"mhpi": {"learner": "mhpi", "proposals": 20}}
STUDY = {"experiments": {"maze": {"source": {"domain": "maze"}, "runs": 2, "methods": METHODS}}}


@pytest.mark.slow
def test_a_study_through_slurm_gives_the_local_metrics(workflow, tmp_path):
    workflow(tmp_path, STUDY)
    command = [
        Path(__file__).with_name("with_slurm.sh"),
        Path(sys.executable).with_name("basisforge"),
    ]
    command += ["run", "config.yaml", "--profile", "slurm", "--config", "output=cluster"]
    command += [
        "--slurm-status-command",
        "squeue",
        "--slurm-init-seconds-before-status-checks",
        "2",
    ]
    command += ["--seconds-between-status-checks", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    if done.returncode == 77:
        pytest.skip(f"SLURM cannot run here: {done.stderr}")
    assert done.returncode == 0, done.stderr
    assert "submitted with SLURM jobid" in done.stderr + done.stdout
    tables = (pl.read_csv(tmp_path / name / "metrics.csv") for name in ("results", "cluster"))
    local, cluster = (table.filter(pl.col("metric") != "seconds") for table in tables)
    assert cluster.equals(local)
