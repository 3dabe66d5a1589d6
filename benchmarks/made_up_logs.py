"""Made-up tables of any shape, in which odd actions pay the first column."""

import numpy as np
import polars as pl


def decisions(rows=10_000, columns=5, actions=3, length=10, labelled=0, seed=18):
    """`length` is each episode's, and `labelled` counts further columns of 300 labels each."""
    rng, row = np.random.default_rng(seed), np.arange(rows)
    seen, taken = rng.normal(size=(columns, rows)).round(3), rng.integers(actions, size=rows)
    table = {f"x{place}": values for place, values in enumerate(seen)}
    table |= {"action": taken, "reward": (taken % 2 * seen[0] + rng.normal(size=rows)).round(3)}
    if length > 1:
        table |= {"episode": row // length, "terminated": row % length == length - 1}
    labels = pl.Series([f"label {number}" for number in range(300)])
    table |= {f"kind {place}": labels[rng.integers(300, size=rows)] for place in range(labelled)}
    return pl.DataFrame(table)
