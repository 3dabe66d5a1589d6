"""Write the example logs in this folder: `uv run python data/make_logs.py`."""

from pathlib import Path

import numpy as np
import polars as pl

import basisforge

FOLDER = Path(__file__).parent


def cartpole() -> pl.DataFrame:
    """Return 150 episodes of uniformly random pushes in Gymnasium's CartPole-v1."""
    simulator = basisforge.make_simulator(gymnasium="CartPole-v1")
    sample = basisforge.collect(simulator, episodes=150)
    names = ("position", "speed", "angle", "spin")
    return pl.DataFrame(
        {
            "episode": sample.episode,
            "step": np.arange(len(sample)) - sample.first_steps[sample.episode],
            **dict(zip(names, sample.observations[sample.state].T.round(4), strict=True)),
            "action": sample.actions,
            "action_probability": sample.probabilities,
            "reward": sample.rewards,
            "terminated": sample.terminated,
        }
    )


if __name__ == "__main__":
    cartpole().write_csv(FOLDER / "cartpole.csv")
