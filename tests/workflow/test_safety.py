"""What is the user's stays theirs, and nothing stale passes as new."""

import os
import subprocess
import sys
import time
import tomllib
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest
import yaml

from basisforge.planning.plan_cache import remembered_plan

SMALL = {
    "figures": {"formats": [], "dpi": 30},
    "experiments": {"e": {"source": {"domain": "maze"}, "methods": {"m": {"learner": "lspi"}}}},
}


@pytest.mark.parametrize(
    "name",
    ["metrics.csv", "report.html", "figures/e/plot.png", "policies/e/m/200/runs-0-9/notes.txt"],
)
def test_a_users_own_file_among_the_results_stops_the_run_before_any_job(workflow, tmp_path, name):
    (mine := tmp_path / "results" / name).parent.mkdir(parents=True)
    mine.write_text("mine")
    assert f"results/{name} is not basisforge's" in workflow(tmp_path, SMALL, status=2).stderr
    assert [path for path in (tmp_path / "results").rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


def digests(config):
    return {
        stage: [job.digest for job in jobs.values()]
        for stage, jobs in remembered_plan(config).jobs.items()
    }


def test_a_file_that_an_environments_options_name_is_part_of_its_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reading_env.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Reading-v0', lambda maps: gymnasium.make('FrozenLake-v1').unwrapped)"
    )
    source = {"gymnasium": "reading_env:Reading-v0", "options": {"maps": [{"file": "map.txt"}]}}
    config = {"experiments": {"e": SMALL["experiments"]["e"] | {"source": source}}}
    found = []
    for text in ("one", "one", "two"):
        (tmp_path / "map.txt").write_text(text)
        found.append(digests(config)["collect"])
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize(
    ("library", "first_stage"),
    [
        ("numpy", 0),
        ("scipy", 0),
        ("numba", 0),
        ("gymnasium", 0),
        ("matplotlib", 4),
        ("filelock", 6),
    ],
)
def test_an_upgrade_reruns_the_stages_that_compute_with_it(
    tmp_path, monkeypatch, library, first_stage
):
    monkeypatch.chdir(tmp_path)
    digests(SMALL)
    before = digests(SMALL)
    (record := tmp_path / f"newer/{library}-99.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {library}\nVersion: 99")
    monkeypatch.syspath_prepend(record.parent)
    assert version(library) == "99"
    after = digests(SMALL)
    assert [stage for stage in before if before[stage] != after[stage]] == list(before)[
        first_stage:
    ]


def test_a_users_profile_wins_by_its_name_and_with_its_cores(command, tmp_path):
    (profile := tmp_path / "settings/snakemake/slurm").mkdir(parents=True)
    (profile / "config.yaml").write_text("cores: 7")
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(SMALL))
    target, env = "results/transitions/e/200/runs-0-9", {"XDG_CONFIG_HOME": str(profile.parents[1])}
    done = command("run", "config.yaml", target, "--profile=slurm", cwd=tmp_path, env=env)
    assert "Provided cores: 7" in done.stderr
    done = command("run", "config.yaml", target, "--forceall", cwd=tmp_path)
    assert f"Provided cores: {len(os.sched_getaffinity(0))}" in done.stderr


def test_the_conda_environment_of_the_jobs_has_every_library_that_they_import(root):
    needed = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    *conda, pip = yaml.safe_load((root / "workflow/envs/jobs.yaml").read_text())["dependencies"]
    listed = {entry.replace("-base", "") for entry in (*conda, *pip["pip"])}
    assert {entry[:5] for entry in set(needed) - listed} == {"snake", "typer"}


def test_a_users_function_and_policy_file_are_methods_like_any_other(workflow, root, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def harmful(p): return 'high' if p['creatinine'] > 1.6 "
        "else 'none' if p['fever'] < 39 else 'low'\n"
        "def onward(cell, legal): return 3 if 3 in legal else 1\n"
    )
    stored = str(root / "tests/policy/format-1/rules.h5")
    experiments = {
        "ward": {
            "against": "harmful",
            "source": {"log": str(root / "data/clinic.csv")},
            "methods": {
                "harmful": {"policy": "mine:harmful", "gamma": 0.9},
                "old": {"policy": stored, "gamma": 0.9},
            },
        },
        "maze": {
            "source": {"domain": "maze", "layout": ["S..", "#.G"]},
            "methods": {"onward": {"policy": "mine:onward"}, "learned": {"learner": "lspi"}},
        },
    }
    workflow(tmp_path, SMALL | {"experiments": experiments})
    metrics = pl.read_csv(tmp_path / "results/metrics.csv")
    assert metrics.filter(method="onward", metric="steps")["value"].item() == 3
    assert metrics.filter(method="harmful", metric="better")["value"].item() == 0
    assert metrics.filter(method="old", metric="against_gain")["value"].item() > 0
    assert "does worse than" in (tmp_path / "results/report.html").read_text()


def test_the_workers_of_a_killed_job_end_with_it(tmp_path):
    code = (
        "import os, time\n"
        "from basisforge.foundation.processes import share_out\n"
        "def work(runs): os.write(1, b'%d\\n' % os.getpid()); time.sleep(30)\n"
        "share_out(work, [0, 1], 2)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as job:
        workers = [Path("/proc", job.stdout.readline().decode().strip(), "cwd") for _ in range(2)]
        job.kill()
    for _ in range(200):
        time.sleep(0.05 * any(worker.exists() for worker in workers))
    assert not any(worker.exists() for worker in workers)
