"""The command line. Each command imports what it needs, so that `--help` stays quick."""

from pathlib import Path
from typing import Annotated

import typer

from basisforge.foundation.errors import exit_on_mistake

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _overview() -> None:
    """Turn a simulator or a log of decisions into a small linear policy that you can read."""


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(
    context: typer.Context, config: Annotated[Path, typer.Argument(help="A YAML config.")]
) -> None:
    """Run a config's experiments. Further options, such as --cores 8, go to Snakemake."""
    from basisforge.stages.launch import run_workflow

    run_workflow(config, context.args)


def main() -> None:
    with exit_on_mistake():
        app()
