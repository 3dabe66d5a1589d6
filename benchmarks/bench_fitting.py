"""The whole `fit` command, from start-up to the report: against its peers, and on its first run."""

import os
import tempfile
import timeit
from pathlib import Path

import numpy as np
import polars as pl
from made_up_logs import decisions
from peer_environments import peer_command, run_peer
from timing import BIN, fastest, quietly

import basisforge


def write_cartpole(folder):
    cart = basisforge.make_simulator(gymnasium="CartPole-v1")
    sample = basisforge.collect(cart, steps=10_000, collector="random")
    seen = sample.observations[sample.state]
    steps = {"action": sample.actions, "reward": sample.rewards, "terminated": sample.terminated}
    pl.DataFrame(seen).with_columns(**steps).write_csv(folder / "cartpole.csv")
    np.savez(
        folder / "cartpole.npz",
        observations=seen.astype(np.float32),
        actions=sample.actions,
        rewards=sample.rewards,
        terminals=sample.terminated,
    )


def measure():
    with tempfile.TemporaryDirectory() as name:
        write_cartpole(folder := Path(name))
        decisions(64_000, 8, length=1).write_csv(folder / "offers.csv")
        later = {}
        for log in ("cartpole", "offers"):
            env = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"{log}-kernels")}
            fit = quietly(
                BIN / "basisforge", "fit", f"{log}.csv", "--out", log, cwd=folder, env=env
            )
            first, later[log] = timeit.timeit(fit, number=1), fastest(fit, 2)
            yield (
                f"The first `fit` of {log}.csv",
                "as a multiple of a later one",
                first / later[log],
            )
        cql = run_peer("d3rlpy", folder / "cartpole.npz")
        yield "`fit` on 10,000 CartPole steps", "training d3rlpy's CQL", cql / later["cartpole"]
        started = fastest(lambda: basisforge.fit(folder / "cartpole.csv", cores=2), 2)
        yield "The same through the library, once it is loaded", "the same", cql / started
        for models in ("boosted", "default"):
            peer = quietly(*peer_command("econml", folder / "offers.csv", models))
            seconds = fastest(peer, 2) if models == "boosted" else timeit.timeit(peer, number=1)
            ratio = seconds / later["offers"]
            yield "`fit` on 64,000 single decisions", f"econml's {models} `DRPolicyTree`", ratio
