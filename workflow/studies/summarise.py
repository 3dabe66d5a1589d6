"""Print a study's figures as docs/papers.md quotes them: `summarise.py METRICS.csv`."""

import sys

import polars as pl
from scipy.stats import binomtest

from basisforge.foundation.intervals import mean_interval

KEYS = ("experiment", "samples", "method")

runs = pl.read_csv(sys.argv[1], infer_schema_length=None).pivot("metric", index=[*KEYS, "run"])
for key, group in runs.sort(KEYS).group_by(KEYS, maintain_order=True):
    solved = int((group["success"] >= 0.9).sum())
    share = binomtest(solved, len(group)).proportion_ci(method="wilson")
    cells = [*map(str, key), f"solved {solved}/{len(group)} ({share.low:.0%} to {share.high:.0%})"]
    for name in ("success", "relative_value_error", "action_error"):
        if name in group and not group[name].has_nulls():
            cells.append("{} {:.3g} ({:.3g} to {:.3g})".format(name, *mean_interval(group[name])))
    for name in ("steps", "features", "simulator_steps", "seconds"):
        if name in group and not group[name].has_nulls():
            cells.append(f"median {name} {group[name].median():.4g}")
    print(" | ".join(cells))
