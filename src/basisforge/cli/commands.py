"""The commands."""

import json
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import basisforge
from basisforge.cli.log_options import Many, pairs, reads_a_log, yaml_values
from basisforge.cli.text import describe_log, describe_result
from basisforge.foundation.clock import time_limit
from basisforge.foundation.errors import InputError, exit_on_mistake
from basisforge.foundation.progress import doing
from basisforge.foundation.startup import own_the_process
from basisforge.learners.catalogue import LEARNERS

app = typer.Typer(
    help="Turn a simulator or a log of decisions into a small policy that a person can follow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Log = Annotated[
    Path,
    Argument(help="A table (CSV, TSV, Parquet, JSON Lines, xlsx), HDF5, npz or Minari folder."),
]
PolicyFile = Annotated[str, Argument(help="A policy.h5, a card.txt, or module:function.")]
Env = Annotated[
    str | None, Option(metavar="ID", help="A Gymnasium environment to score policies in.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds every random choice.")]
Gamma = Annotated[
    float | None, Option(help="The discount for each step.  [default: a policy's own, or 0.99]")
]
_REPORT_SECONDS = 1
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
@reads_a_log
def inspect(options: dict[str, Any], log: Log, as_json: AsJson = False) -> None:
    """Say how a log was understood, and what in it looks suspicious."""
    with doing("inspecting"):
        found = basisforge.inspect(basisforge.read_transitions(log, **options))
    print(json.dumps(found, indent=1) if as_json else describe_log(found))


@app.command()
@reads_a_log
def fit(
    options: dict[str, Any],
    log: Log,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    gamma: Gamma = None,
    learner: Annotated[str, Option(metavar="NAME", help=", ".join(LEARNERS.entries))] = "auto",
    env: Env = None,
    seed: Seed = 0,
    max_features: Annotated[
        int | None, Option(metavar="N", help="Cap a card's numbers, or else rules or features.")
    ] = None,
    seconds: Annotated[
        float | None, Option(help="Cut the search short, to end after about this long.")
    ] = None,
    cores: Annotated[
        int, Option(min=1, metavar="N", help="Cores to use. Any number gives the same result.")
    ] = 2,
    setting: Annotated[
        Many, Option("--set", metavar="NAME=VALUE", help="Any other option of the learner.")
    ] = None,
) -> None:
    """Learn a policy from a log, and say how far to trust it.

    Writes card.txt, policy.h5, policy.py, summary.json and report.html.
    Replaces only its own files.
    """
    os.environ.setdefault("POLARS_MAX_THREADS", str(cores))
    limits: dict[str, Any] = {"max_features": max_features, "seconds": seconds, "cores": cores}
    settings = yaml_values(pairs(setting, "--set"))
    with doing("fitting"), time_limit(seconds and seconds - _REPORT_SECONDS):
        from basisforge.foundation.owned_folder import OwnedFolder
        from basisforge.stages.fit import FILES

        OwnedFolder(out).check(FILES)  # before the work, and not only after it
        result = basisforge.fit(
            log, gamma, learner, seed, env=env, settings=settings, **limits, **options
        )
        result.save(out)
    print(f"{describe_result(result.summary)}\n\nThe report is {out / 'report.html'}")


@app.command()
@reads_a_log
def evaluate(
    options: dict[str, Any],
    policy: PolicyFile,
    log: Annotated[Path | None, Option(help="A log with the columns that the policy uses.")] = None,
    against: Annotated[
        str | None, Option(metavar="POLICY", help="Compare with this policy, and not with the log.")
    ] = None,
    gamma: Gamma = None,
    env: Env = None,
    episodes: Annotated[
        int, Option(min=2, max=10**7, metavar="N", help="Episodes to simulate.")
    ] = 100,
    seed: Seed = 0,
    estimator: Annotated[
        str | None, Option(metavar="NAME", help="aipw, double-rl or checked-model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Judge a policy on a log's episodes that it did not learn from, or in a simulator."""
    more: dict[str, Any] = {"env": env, "episodes": episodes, "seed": seed, "estimator": estimator}
    with doing("evaluating"):
        found = basisforge.evaluate(policy, log, against, gamma, **more, **options).to_json()
    print(json.dumps(found, indent=1) if as_json else describe_result(found))


@app.command()
@reads_a_log
def predict(
    options: dict[str, Any],
    policy: PolicyFile,
    table: Annotated[Path, Argument(help="A table with the columns that the policy uses.")],
    out: Annotated[
        Path | None,
        Option(
            help="A new CSV, TSV, Parquet, JSON Lines or xlsx file.  [default: standard output]"
        ),
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the line, or the features, that decided.")
    ] = False,
) -> None:
    """Add the recommended action to each row of a table."""
    if out and out.exists():
        raise InputError(f"{out} already exists. Remove it, or choose another name.")
    with doing("advising"):
        from basisforge.foundation.files import check_writable
        from basisforge.logs.tables.writing import check_format, csv_bytes, write_table
        from basisforge.stages.predict import advice

        if out:
            check_format(out)
            check_writable(out.parent)
        frame, _, separator = advice(policy, table, explain, options)
        if out:
            write_table(frame, out, separator)
            return
    sys.stdout.buffer.write(csv_bytes(frame, separator))


@app.command()
def init(path: Annotated[Path, Argument(help="The file to write.")] = Path("config.yaml")) -> None:
    """Write a commented starter config."""
    from basisforge.stages.launch import write_starter

    write_starter(path)
    print(f"Wrote {path}. Run it with: basisforge run {path}")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context, config: Annotated[Path, Argument(help="A YAML config.")]) -> None:
    """Run a config's experiments. Further options, such as --cores 8, go to Snakemake."""
    from basisforge.stages.launch import run_workflow

    run_workflow(config, context.args)


def main() -> None:
    own_the_process()
    sys.path.append(str(Path.cwd()))  # for a user's own environment or learner
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_, **__: print(f"Note: {message}", file=sys.stderr)
    with exit_on_mistake():
        app()
