"""Write the example logs in this folder: `uv run python data/make_logs.py`."""

from pathlib import Path

import numpy as np
import polars as pl

import basisforge

FOLDER = Path(__file__).parent


def cartpole() -> pl.DataFrame:
    """Return 150 episodes of uniformly random pushes in Gymnasium's CartPole-v1."""
    simulator = basisforge.make_simulator(gymnasium="CartPole-v1")
    sample = basisforge.collect(simulator, episodes=150, collector="random")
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


def offers(customers: int = 2000, seed: int = 0) -> pl.DataFrame:
    """Return a made-up shop's campaign, in which a coupon wins back only lapsed customers."""
    rng = np.random.default_rng(seed)
    customer = np.repeat(np.arange(customers), rng.integers(1, 5, customers))
    rows, taste = len(customer), rng.normal(0, 3, customers)
    lapsed = rng.integers(1, 13, rows)
    # Staff were readier to give a coupon the longer a customer had stayed away.
    offer = np.where(rng.random(rows) < 0.2 + 0.03 * lapsed, 2, rng.integers(2, size=rows))
    lift = np.choose(offer, [0.0, 1.5, np.where(lapsed >= 7, 8.0, 2.0)])
    spend = (24 - lapsed + taste[customer] + lift + rng.normal(0, 4, rows)).clip(0).round(2)
    day = rng.integers(0, 200, customers)[customer] + 30 * (np.arange(rows) % 4)
    return pl.DataFrame(
        {
            "customer_id": 1000 + customer,
            "date": np.datetime64("2025-01-01") + day,
            "region": rng.choice(["north", "south", "west"], customers)[customer],
            "months_away": lapsed,
            "offer": np.array(["nothing", "email", "coupon"])[offer],
            "spend": spend,
            "points_earned": (10 * spend).round(1),
        }
    ).sort("date", maintain_order=True)


def visits(patients: int = 1500, seed: int = 0) -> pl.DataFrame:
    """Return made-up visits, at which a high dose helps, unless the last one was high too."""
    rng, rows = np.random.default_rng(seed), []
    for patient in range(1, patients + 1):
        pressure, dose = rng.normal(155, 12), 0
        for visit in range(1, 5):
            before, dose = dose, 5 * int(rng.integers(0, 11) + 2 * (pressure > 160))
            after = 60 + 0.65 * pressure - 0.3 * dose + rng.normal(0, 4)
            score = -abs(after - 130) / 10 - 3 * (min(before, dose) >= 40)
            rows.append((patient, visit, round(pressure), dose, round(score, 2)))
            pressure = after
    return pl.DataFrame(rows, ["patient", "visit", "pressure", "dose", "score"], orient="row")


if __name__ == "__main__":
    cartpole().write_csv(FOLDER / "cartpole.csv")
    clinic().write_csv(FOLDER / "clinic.csv")
    offers().write_csv(FOLDER / "offers.csv")
    visits().write_csv(FOLDER / "visits.csv")
