"""The product outside its checkout."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
BIN = Path(sys.executable).parent
SMALL = {
    "experiments": {"e": {"source": {"domain": "maze"}, "methods": {"m": {"learner": "lspi"}}}}
}
MODULE = f"""
from basisforge.stages.launch import pipeline_folder

module policies:
    snakefile: str(pipeline_folder() / "Snakefile")
    config: {SMALL | {"output": "inner"}}

use rule * from policies as policies_*

rule count:
    default_target: True
    input: "inner/metrics.csv"
    output: "count.txt"
    shell: "grep -c success {{input}} > {{output}}"
"""


def test_the_wheel_does_the_whole_job_from_any_folder(workflow, command, root, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=root,
        check=True,
    )
    site = tmp_path / "site-packages"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    env = {"PYTHONPATH": str(site)}
    code = "from basisforge.stages.launch import pipeline_folder as f; print(f())"
    assert str(site) in subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | env, text=True
    )
    workflow(work := tmp_path / "work", SMALL, env=env)
    assert "Success rate" in (work / "results/report.html").read_text()
    command("init", "starter.yaml", cwd=work, env=env)
    command("fit", root / "data/clinic.csv", "--out", "out", "--learner", "lspi", cwd=work, env=env)
    assert "def act(" in (work / "out/policy.py").read_text()
    workflow(work, SMALL, "--report", "snakemake.html", env=env)
    assert "performance.png" in (work / "snakemake.html").read_text()


def test_another_workflow_imports_this_one_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(MODULE)
    subprocess.run([BIN / "snakemake", "--cores", "2"], cwd=tmp_path, check=True)
    assert (tmp_path / "count.txt").read_text() == "1\n"


def test_the_lowest_allowed_typer_parses_the_commands(command, root, tmp_path):
    needs = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = next(need for need in needs if need.startswith("typer")).replace(">=", "==")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "pip"], check=True)
    install = [tmp_path / "pip/bin/pip", "install", "-q", "--target", tmp_path / "old", lowest]
    if subprocess.run(install, capture_output=True).returncode:
        pytest.skip("no package index is in reach")
    old = {"PYTHONPATH": str(tmp_path / "old")}
    log = root / "data/clinic.csv"
    assert "--out" in command("fit", log, status=2, env=old).stderr
    assert "--one-step" in command("fit", "--help", env=old).stdout
    assert "1,200 episodes" in command("inspect", log, "--history", "1", env=old).stdout
