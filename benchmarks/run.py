"""Run the speed benchmarks and print a table: `uv run python benchmarks/run.py [NAME ...]`."""

import importlib
import os
import sys

# Set before any library starts its threads, and inherited by every peer.
os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
)

NAMES = ("solver", "candidate", "rollouts", "encoder", "reading", "fitting", "startup", "scale")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"unknown benchmark {unknown.pop()!r}. Valid: {', '.join(NAMES)}")
    print("| Work | Against | Ratio |\n| --- | --- | --- |")
    for name in sys.argv[1:] or NAMES:
        for work, against, ratio in importlib.import_module(f"bench_{name}").measure():
            print(f"| {work} | {against} | {ratio:,.{0 if ratio >= 20 else 2}f} |", flush=True)
