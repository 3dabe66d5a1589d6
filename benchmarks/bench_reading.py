"""Reading a CSV log."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import fastest, in_fresh_process

import basisforge


def write_log(path, rows):
    rng, number = np.random.default_rng(0), np.arange(rows)
    seen = rng.normal(size=(4, rows + 1))
    columns = {"episode": number // 50, "step": number % 50}
    for name, values in zip("wxyz", seen, strict=True):
        columns |= {name: values[:-1], f"next_{name}": values[1:]}
    columns |= {"action": rng.choice(["low", "high"], rows), "reward": rng.normal(size=rows)}
    pl.DataFrame(columns | {"terminated": number % 50 == 49}).write_csv(path)
    return path


def measure():
    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = (write_log(Path(folder, f"{n}.csv"), n) for n in (100, 10**5, 10**6))
        ours = fastest(lambda: basisforge.read_transitions(large))
        yield (
            "Reading a million rows",
            "as a multiple of Polars' time",
            ours / fastest(lambda: pl.read_csv(large)),
        )
        yield (
            "The same",
            "as a multiple of 100,000 rows' time",
            ours / fastest(lambda: basisforge.read_transitions(small)),
        )
        read = "basisforge.read_transitions({!r})".format
        peaks = [in_fresh_process(read(str(tiny)), read(str(path)))[1:] for path in (small, large)]
        few, many = (peak - before for peak, before in peaks)
        yield "The same", "as a multiple of 100,000 rows' memory", many / few
