"""Starting the workflow: finding its files, and loading its config."""

import contextlib
import io
import itertools
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import yaml

from basisforge.foundation.errors import InputError, exit_on_mistake
from basisforge.foundation.files import write_text
from basisforge.planning.ownership import check_results_are_ours
from basisforge.planning.plan import Plan
from basisforge.planning.plan_cache import remembered_plan

# Starts a job in another Python, whose own libraries come before those beside basisforge.
FROM_ELSEWHERE = (
    "import runpy, sys; sys.path.append(sys.argv.pop(1)); "
    "runpy.run_module('basisforge.stages', run_name='__main__')"
)


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, which would silently drop an experiment or a method."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value if key.value != "<<"]
        for place, key in enumerate(keys):
            if key in keys[:place]:
                raise yaml.YAMLError(f"the key {key!r} is given twice{node.start_mark}")
        return super().construct_mapping(node, deep)


def pipeline_folder() -> Path:
    """Return the folder with the Snakefile: inside an installed package, or the checkout."""
    package = Path(__file__).parents[1]
    return package / "pipeline" if (package / "pipeline").is_dir() else package.parents[1]


def load_plan(config: Mapping[str, Any], files: Sequence[Path] = (), main: bool = True) -> Plan:
    """Return the plan for Snakemake's `config`, or for `config.yaml` if that has no experiments.

    `main` is false where Snakemake reads the workflow again to run one job, as on a cluster.
    """
    with exit_on_mistake():
        for path in files:
            _parse(Path(path))
        if config.keys() <= {"output", "seed", "figures"}:
            config = read_config(pipeline_folder() / "config.yaml") | dict(config)
        plan = remembered_plan(config)
        if main:
            check_results_are_ours(plan)
        return plan


def _parse(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _StrictLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {error}") from None


def read_config(path: Path) -> dict[str, Any]:
    config = _parse(path)
    if not isinstance(config, dict) or "experiments" not in map(str.lower, map(str, config)):
        raise InputError(f"{path}: a config needs the key `experiments`. See `basisforge init`.")
    return config


def run_workflow(config: Path, options: Sequence[str]) -> NoReturn:
    """Become Snakemake, running this config in the current folder."""
    read_config(config)
    options = _with_defaults(options)
    files = ["--configfile", str(config), "--snakefile", str(pipeline_folder() / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *files, *options])


def _with_defaults(options: Sequence[str]) -> list[str]:
    """Add our `slurm` profile and `--cores all`, where the user and their profiles give none."""
    words = [
        part
        for word in options
        for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    if "--profile" in words or os.getenv("SNAKEMAKE_PROFILE"):
        from snakemake.cli import get_profile_dir, parse_args  # slow, and seldom needed

        ours = str(pipeline_folder() / "profiles" / "slurm")
        words = [
            ours
            if flag == "--profile" and Path(word).name == "slurm" and not get_profile_dir(word)
            else word
            for flag, word in itertools.pairwise(["", *words])
        ]
        with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(SystemExit):
            found = parse_args(words)[1]
            if found.cores or found.jobs:
                return words
    elif any(word.startswith(("-j", "--jobs")) for word in words):
        return words
    return ["--cores=all", *words]  # a later `--cores` takes its place


def write_starter(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or choose another name.")
    write_text(path, Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8"))
