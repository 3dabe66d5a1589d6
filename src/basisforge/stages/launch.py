"""Starting the workflow: finding its files, and loading its config."""

import itertools
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import yaml

from basisforge.foundation.errors import InputError, exit_on_mistake
from basisforge.foundation.files import write_text
from basisforge.planning.plan import Plan
from basisforge.planning.plan_cache import remembered_plan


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


def load_plan(config: Mapping[str, Any], files: Sequence[Path] = ()) -> Plan:
    """Return the plan for Snakemake's `config`, or for `config.yaml` if that has no experiments."""
    with exit_on_mistake():
        for path in files:
            _parse(Path(path))
        if config.keys() <= {"output", "seed", "figures"}:
            config = read_config(pipeline_folder() / "config.yaml") | dict(config)
        return remembered_plan(config)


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
    # The profile that ships with the package goes by its name, in any folder.
    slurm = str(pipeline_folder() / "profiles" / "slurm")
    options = [
        slurm
        if flag == "--profile" and Path(value).name == "slurm" and not Path(value).exists()
        else value
        for flag, value in itertools.pairwise(["", *options])
    ]
    files = ["--configfile", str(config), "--snakefile", str(pipeline_folder() / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *files, *options])


def write_starter(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or choose another name.")
    write_text(path, Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8"))
