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


def clinic(patients: int = 1200, seed: int = 0) -> pl.DataFrame:
    """Return a made-up ward, in which a high dose cures a high fever but harms weak kidneys."""
    rng = np.random.default_rng(seed)
    rows = []
    doses = ("none", "low", "high")
    for patient in range(1, patients + 1):
        ward = rng.choice(["general", "icu"], p=[0.7, 0.3])
        fever = rng.uniform(37.8, 40.5)
        kidney, tested = rng.uniform(0.6, 2.4), rng.random() < 0.85
        for day in range(1, 13):
            habits = np.array([0.2, 0.5, 0.3] if fever > 39 else [0.4, 0.4, 0.2])
            dose = rng.choice(3, p=habits)
            harmed = dose == 2 and kidney > 1.6 and rng.random() < 0.4
            change = (0.1, -0.3, -1.0)[dose] + 0.15 * (ward == "icu") + rng.normal(0, 0.25)
            cured = not harmed and fever + change < 37.3
            rows.append(
                {
                    "episode": patient,
                    "step": day,
                    "ward": str(ward),
                    "fever": round(fever, 1),
                    "creatinine": round(kidney, 2) if tested else None,
                    "action": doses[dose],
                    "action_probability": habits[dose],
                    "reward": -20 if harmed else 10 if cured else -1,
                    "terminated": bool(harmed or cured),
                }
            )
            if harmed or cured:
                break
            fever = min(fever + change, 41.0)
    return pl.DataFrame(rows, infer_schema_length=None)


if __name__ == "__main__":
    cartpole().write_csv(FOLDER / "cartpole.csv")
    clinic().write_csv(FOLDER / "clinic.csv")
