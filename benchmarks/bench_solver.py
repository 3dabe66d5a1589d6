"""Five iterations of LSPI on given pendulum features."""

import tempfile
from functools import partial

import numpy as np
from peer_environments import run_peer
from timing import fastest

import basisforge
from basisforge.features.bases import grid_bumps
from basisforge.features.primitives import primitive_features


def measure():
    for steps in (1_000, 100_000):
        sample = basisforge.collect(
            basisforge.make_simulator("pendulum"), steps=steps, collector="random"
        )
        bumps = grid_bumps(sample, [[-np.pi / 4, 0, np.pi / 4], [-1, 0, 1]], 1)
        for name, features, kind in (
            ("RBFs", bumps, float),
            ("buckets", primitive_features(sample), bool),
        ):
            rows = features.rows(sample.observations).dense().astype(kind)
            data = {
                "before": rows[sample.state],
                "actions": sample.actions,
                "rewards": sample.rewards,
            }
            data |= {"after": rows[sample.next_state], "terminated": sample.terminated}
            solve = partial(
                basisforge.lspi, *data.values(), n_actions=3, gamma=0.95, max_iterations=5
            )
            with tempfile.NamedTemporaryFile(suffix=".npz") as file:
                np.savez(file.name, **data)
                peer = min(run_peer(peer, file.name) for peer in ("mushroom", "rlpy"))
            # An early stop is not counted as speed.
            ours = fastest(solve, 20) * 5 / solve().iterations
            yield (
                f"LSPI, {steps:,} steps, {name}",
                "the faster of MushroomRL and rlpy3",
                peer / ours,
            )
