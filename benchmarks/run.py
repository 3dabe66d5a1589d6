"""Run the benchmarks and print tables: `uv run python benchmarks/run.py [NAME ...]`."""

import importlib
import os
import sys

# Set before any library starts its threads, and inherited by every peer.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)

NAMES = "solver candidate rollouts encoder reading fitting shapes limits startup scale".split()
NAMES += ["interfaces", "logs", "cards"]


def cell(value):
    if isinstance(value, tuple):
        return "; ".join(map(cell, value))
    if isinstance(value, str):
        return value
    return f"{value:,.{0 if abs(value) >= 20 else 1 if abs(value) >= 2 else 2}f}"


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"unknown benchmark {unknown.pop()!r}. Valid: {', '.join(NAMES)}")
    for name in sys.argv[1:] or NAMES:
        benchmark = importlib.import_module(f"bench_{name}")
        columns = getattr(benchmark, "COLUMNS", ("Work", "Against", "Ratio"))
        print(f"\n## {name}\n\n{benchmark.__doc__.strip()}\n")
        print(f"| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
        for row in benchmark.measure():
            print(f"| {' | '.join(map(cell, row))} |", flush=True)
