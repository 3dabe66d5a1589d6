"""What reruns after each kind of change. The tests run in order, on one copy of the project."""

import copy
import os
import re
import shutil

import polars as pl
import pytest

import basisforge

pytestmark = pytest.mark.slow

METHODS = {"a": {"learner": "lspi"}, "b": {"learner": "mhpi", "proposals": 5}}
CONFIG = {
    "figures": {"formats": [], "dpi": 30},
    "experiments": {
        "maze": {"source": {"domain": "maze"}, "runs": 3, "batch": 2, "methods": METHODS},
        "log": {"source": {"log": "log.csv"}, "methods": {"a": {"learner": "lspi"}}},
    },
}
SUMMARIES = {"metrics", "report", "figures maze"}


def batches(stages, method, size=200, names=("0-1", "2-3")):
    middle = f"maze/{method}/{size}".replace("//", "/")
    return {f"{stage} {middle}/runs-{name}" for stage in stages.split() for name in names}


class Project:
    def __init__(self, folder, workflow):
        self.folder = folder
        self._workflow = workflow
        self.config = copy.deepcopy(CONFIG)
        self.maze = self.config["experiments"]["maze"]

    def run(self, *options):
        """Return the jobs that ran, or that would, by the logs that Snakemake names for them."""
        done = self._workflow(
            self.folder, self.config, *options, env={"PYTHONPATH": str(self.folder / "src")}
        )
        found = re.findall(r"log: results/logs/(\w+)/(\S+)\.log", done.stderr + done.stdout)
        return {stage if key == "all" else f"{stage} {key}" for stage, key in found}

    def would_run_after(self, file, old, new):
        path = self.folder / "src/basisforge" / file
        text = path.read_text()
        assert old in text
        path.write_text(text.replace(old, new))
        jobs = self.run("--dry-run")
        path.write_text(text)
        return jobs

    def metrics(self):
        return pl.read_csv(self.folder / "results/metrics.csv").filter(
            pl.col("metric") != "seconds"
        )


@pytest.fixture(scope="module")
def project(tmp_path_factory, root, workflow):
    folder = tmp_path_factory.mktemp("reruns")
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(root / name, folder / name, ignore=shutil.ignore_patterns("kernels-*"))
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(root / name, folder)
    pl.read_csv(root / "data/clinic.csv").head(60).write_csv(folder / "log.csv")
    project = Project(folder, workflow)
    assert len(project.run()) == 17
    return project


def test_touched_files_comments_and_reordered_keys_rerun_nothing(project):
    for path in [project.folder / "log.csv", *project.folder.glob("src/**/*.py")]:
        path.touch()
    project.maze["methods"] = dict(reversed(project.maze["methods"].items()))
    assert (
        project.would_run_after("domains/maze.py", "STEP_REWARD, GOAL", "# note\nSTEP_REWARD, GOAL")
        == set()
    )


def test_a_figures_option_or_code_reruns_only_figures(project):
    figures = {"figures maze", "figures log", "report"}
    assert project.would_run_after("report/style.py", '"font.size": 9', '"font.size": 8') == figures
    project.config["figures"]["dpi"] += 1
    assert project.run("--dry-run") == figures
    project.config["figures"]["dpi"] -= 1


def test_a_learners_code_reruns_the_methods_that_use_it(project):
    jobs = project.would_run_after("learners/mhpi/search.py", "_SHARPNESS = 30", "_SHARPNESS = 31")
    assert jobs == batches("learn evaluate", "b") | SUMMARIES


def test_an_edit_to_a_compiled_solver_takes_effect_and_collects_nothing(project):
    path = project.folder / "src/basisforge/solvers/linear_systems.py"
    policy = "results/policies/log/a/log/runs-0-9/run-0.h5"
    before = basisforge.load_policy(project.folder / policy).weights
    path.write_text(path.read_text().replace("out[i, j] = matrix", "out[i, j] = 2 * matrix"))
    assert {job.split()[0] for job in project.run()} == {
        "learn",
        "evaluate",
        "figures",
        "metrics",
        "report",
    }
    assert basisforge.load_policy(project.folder / policy).weights != pytest.approx(before)


def test_more_runs_sizes_or_methods_add_only_the_new_work(project):
    before = copy.deepcopy(project.maze)
    project.maze["runs"] = 5
    new = {"names": ("2-3", "4-5")}
    work = batches("collect", "", **new) | batches("learn evaluate", "a", **new)
    assert project.run("--dry-run") == work | batches("learn evaluate", "b", **new) | SUMMARIES
    project.maze |= {"runs": 3, "samples": {"steps": [200, 300]}}
    work = batches("collect", "", 300) | batches("learn evaluate", "a", 300)
    assert project.run("--dry-run") == work | batches("learn evaluate", "b", 300) | SUMMARIES
    project.maze |= {"samples": None, "methods": before["methods"] | {"c": {"learner": "ifdd"}}}
    assert project.run("--dry-run") == batches("learn evaluate", "c") | SUMMARIES
    project.maze |= before


def test_a_logs_content_reruns_what_depends_on_it_whatever_its_time_stamp(project):
    log = project.folder / "log.csv"
    text, stamp = log.read_text(), log.stat()
    log.write_text(text.replace(",-1,", ",-2,", 1))
    os.utime(log, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    own = {
        "collect log/log",
        "learn log/a/log/runs-0-9",
        "evaluate log/a/log/runs-0-9",
        "figures log",
    }
    assert project.run("--dry-run") == own | {"metrics", "report"}
    log.write_text(text)


def test_an_option_reruns_its_method_with_or_without_snakemakes_records(project):
    for ridge in (0.5, 1e-3):
        project.maze["methods"]["a"] = {"learner": "lspi"} | (
            {"ridge": ridge} if ridge == 0.5 else {}
        )
        assert project.run() == batches("learn evaluate", "a") | SUMMARIES
        policy = basisforge.load_policy(
            project.folder / "results/policies/maze/a/200/runs-0-1/run-0.h5"
        )
        assert policy.provenance["settings"]["ridge"] == ridge
        shutil.rmtree(project.folder / ".snakemake")


def test_a_removed_method_leaves_the_metrics_and_the_report(project):
    del project.maze["methods"]["b"]
    assert project.run() == SUMMARIES
    assert set(project.metrics()["method"]) == {"a"}
    assert "Accepted proposals" not in (project.folder / "results/report.html").read_text()
