"""Reading a CSV log, and HDF5 files of many short episodes."""

import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import polars as pl
from interface_logs import write_d3rlpy, write_minari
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


def every_dataset(path):
    """Only read a file's datasets, which may stand in a group for each episode."""
    with h5py.File(path) as file:
        groups = (
            item.values() if isinstance(item, h5py.Group) else [item] for item in file.values()
        )
        return [dataset[()] for group in groups for dataset in group]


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
        pendulum = basisforge.make_simulator("pendulum")
        sample = basisforge.collect(pendulum, steps=50_000, collector="random")
        write_d3rlpy(d3rlpy := Path(folder, "d3rlpy.h5"), sample)
        write_minari(minari := Path(folder, "minari"), sample)
        for name, path in (("d3rlpy", d3rlpy), ("Minari", minari / "main_data.hdf5")):
            ours, bare = (
                fastest(partial(f, path), 2) for f in (basisforge.read_transitions, every_dataset)
            )
            yield (
                f"{name}, short episodes",
                "as a multiple of only reading each dataset",
                ours / bare,
            )
