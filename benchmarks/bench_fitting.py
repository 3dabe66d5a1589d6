"""The whole `fit` command on a 10,000-row log, from start-up to the report."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from peer_environments import run_peer
from timing import BIN, fastest, quietly

import basisforge


def measure():
    sample = basisforge.collect(basisforge.make_simulator(gymnasium="CartPole-v1"), steps=10_000)
    seen = sample.observations[sample.state]
    with tempfile.TemporaryDirectory() as folder:
        steps = {
            "action": sample.actions,
            "reward": sample.rewards,
            "terminated": sample.terminated,
        }
        pl.DataFrame(seen).with_columns(**steps).write_csv(Path(folder, "log.csv"))
        np.savez(
            Path(folder, "log.npz"),
            observations=seen.astype(np.float32),
            actions=sample.actions,
            rewards=sample.rewards,
            terminals=sample.terminated,
        )
        ours = fastest(quietly(BIN / "basisforge", "fit", "log.csv", "--out", "out", cwd=folder), 2)
        yield (
            "`basisforge fit`, 10,000 rows",
            "training d3rlpy's CQL",
            run_peer("d3rlpy", Path(folder, "log.npz")) / ours,
        )
