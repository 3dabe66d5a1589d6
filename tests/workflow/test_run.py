"""A real small run of the workflow."""

import polars as pl
import pytest

import basisforge

HOSTILE = "=a $(touch pwned) <script>é/{x}"
ENVIRONMENT = """
import gymnasium
gymnasium.register("Mine-v0", "gymnasium.envs.toy_text:FrozenLakeEnv", max_episode_steps=20)
"""


@pytest.fixture(scope="module")
def config(root):
    methods = {"mhpi": {"learner": "mhpi", "proposals": 20, "budget": 2000, "validation": 5}}
    return {
        "output": "my résults",
        "experiments": {
            "maze": {
                "source": {"domain": "maze", "noise": 0.2},
                "runs": 3,
                "methods": methods | {HOSTILE: {"learner": "lspi"}},
            },
            "own": {
                "source": {"gymnasium": "mine:Mine-v0"},
                "samples": {"steps": 300},
                "methods": methods,
            },
            "log": {
                "source": {"log": str(root / "data/cartpole.csv"), "env": "CartPole-v1"},
                "test_episodes": 5,
                "methods": methods,
            },
        },
    }


@pytest.fixture(scope="module")
def folder(workflow, config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a run é")
    (folder / "mine.py").write_text(ENVIRONMENT)
    workflow(folder, config)
    return folder


def metrics(folder):
    return pl.read_csv(folder / "my résults/metrics.csv").filter(pl.col("metric") != "seconds")


def test_only_the_configs_own_experiments_run_and_each_number_has_a_row(folder):
    table = metrics(folder)
    assert table.columns == ["experiment", "method", "samples", "run", "metric", "value"]
    returns = table.filter(metric="return")
    assert returns["experiment"].to_list() == ["log", *["maze"] * 6, "own"]
    assert {"return", "steps", "success", "features"} <= set(
        table.filter(experiment="maze")["metric"]
    )
    cartpole = dict(table.filter(experiment="log").select("metric", "value").rows())
    assert cartpole["return"] == cartpole["steps"] > 50


def test_every_stage_leaves_its_files(folder):
    output = folder / "my résults"
    assert len(list(output.glob("transitions/**/*.h5"))) == 5
    assert len([basisforge.load_policy(path) for path in output.glob("policies/**/*.h5")]) == 8
    for name in ("domain", "chain-mhpi", "map-mhpi", "performance"):
        assert (output / f"figures/maze/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (output / f"figures/maze/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_a_label_stays_text_in_the_shell_the_page_and_the_table(folder):
    assert not list(folder.rglob("pwned"))
    page = (folder / "my résults/report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert f"'{HOSTILE}" in metrics(folder)["method"]


def test_a_second_run_does_nothing(workflow, folder, config):
    done = workflow(folder, config)
    assert "Nothing to be done" in done.stderr + done.stdout


def test_results_do_not_depend_on_cores_batches_or_other_experiments(
    workflow, folder, config, tmp_path
):
    alone = config | {"experiments": {"maze": config["experiments"]["maze"] | {"batch": 2}}}
    workflow(tmp_path, alone, "--cores", "1")
    assert metrics(tmp_path).equals(metrics(folder).filter(experiment="maze"))
