"""Starting up, doing nothing, and using a second core."""

import sys
import tempfile
import timeit
from pathlib import Path

from timing import BIN, fastest, quietly

STUDY = """
experiments:
  pendulum:
    source: {domain: pendulum}
    runs: 24
    batch: 6
    methods: {mhpi: {learner: mhpi}, lspi: {learner: lspi}}
"""


def measure():
    ours = quietly(BIN / "basisforge", "--help")
    bare = quietly(sys.executable, "-c", "import typer")
    yield "`basisforge --help`", "as a multiple of importing Typer", fastest(ours) / fastest(bare)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(STUDY)
        (single := Path(folder, "single")).mkdir()
        (single / "Snakefile").write_text("rule one:\n    output: 'x'\n    shell: 'touch x'\n")

        def study(cores, *options):
            return quietly(
                BIN / "basisforge", "run", "config.yaml", "--cores", cores, *options, cwd=folder
            )

        idle = fastest(study("2"), 3) / fastest(
            quietly(BIN / "snakemake", "--cores", "2", cwd=single), 3
        )
        yield "A run with nothing to do", "as a multiple of a one-rule Snakefile", idle
        one, two = (timeit.timeit(study(cores, "--forceall"), number=1) for cores in "12")
        yield "A study on two cores", "one core", one / two
