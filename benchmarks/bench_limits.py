"""Whether the `fit` command keeps to its time and its memory, and how long it stays silent."""

import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

from made_up_logs import decisions
from timing import BIN

from basisforge.learners.catalogue import LEARNERS

SECONDS = 12


def watched(*arguments, cwd, env=None):
    """Return a command's seconds, its longest silence, and its largest process's gigabytes."""
    times = [time.perf_counter()]
    process = subprocess.Popen(
        [BIN / "basisforge", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    times += [time.perf_counter() for _ in process.stdout]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    silence = max(after - before for before, after in itertools.pairwise(times))
    return time.perf_counter() - times[0], silence, usage.ru_maxrss / 2**20


def measure():
    with tempfile.TemporaryDirectory() as folder:
        decisions(150_000, columns=12).write_csv(Path(folder, "log.csv"))
        fit = "fit", "--out", "out"
        cold = watched(*fit, "log.csv", cwd=folder, env={"NUMBA_CACHE_DIR": folder})
        yield "The longest silence of a first `fit`", "as a share of 5 s", cold[1] / 5
        for name in LEARNERS.entries:
            options = "log.csv", "--learner", name, "--seconds", SECONDS
            seconds = min(watched(*fit, *options, cwd=folder)[0] for _ in range(2))
            yield (
                f"`{name}` on 150,000 rows",
                f"as a share of `--seconds {SECONDS}`",
                seconds / SECONDS,
            )
        for name, length in (("csv", 10), ("parquet", 1)):
            # Another process writes it, since a child of this one would inherit its peak.
            table = f"made_up_logs.decisions(10**7, 10, length={length})"
            code = f"import made_up_logs; {table}.write_{name}('{folder}/big.{name}')"
            subprocess.run([BIN / "python", "-c", code], cwd=Path(__file__).parent, check=True)
            peak = watched(*fit, f"big.{name}", "--cores", 1, cwd=folder)[2]
            yield f"Ten million rows of {name}: peak memory", "as a share of 2 GB", peak / 2
