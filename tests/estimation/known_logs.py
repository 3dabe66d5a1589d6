"""Simulated logs whose true gains are known, each hard for a verdict in its own way.

A state is a dict of arrays, with an entry for each episode. Keys that start with `_` are hidden.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit, softmax


@dataclass(frozen=True)
class Process:
    effect: float = 1.0  # at 0, no action changes anything
    gamma, length, episodes, actions = 0.99, 1, 4_000, ("no", "yes")
    ends = True  # or else the record stops while the process goes on
    tested = 20_000

    def run(self, rng, count, length, policy=None):
        """Yield each time's states, actions, rewards and flags, with one luck for any policy."""
        state, alive = self.start(rng, count), np.ones(count, bool)
        for _ in range(length):
            edges = self.behaviour(state).cumsum(axis=1)[:, :-1]
            action = (rng.random((count, 1)) > edges).sum(axis=1)
            seen = pl.DataFrame({k: v for k, v in state.items() if k[0] != "_"}).fill_nan(None)
            if policy is not None:
                action = np.argmax(policy(seen).to_numpy()[:, None] == self.actions, axis=1)
            state, mean, noise, done = self.step(state, action, rng)
            yield seen, action, mean, noise, done, alive
            alive = alive & ~done

    def log(self, seed):
        # The last row of a record that stops holds only where the step before it led.
        rows, length = [], self.length + (not self.ends)
        steps = self.run(np.random.default_rng([seed, 7]), self.episodes, length)
        for time, (seen, action, mean, noise, done, alive) in enumerate(steps):
            roles = {"episode": np.arange(self.episodes), "step": time, "reward": mean + noise}
            roles["terminated"] = done | (self.ends and time == length - 1)
            labels = pl.Series(self.actions).gather(action)
            rows.append(seen.with_columns(**roles, action=labels).filter(alive))
        return pl.concat(rows).sort("episode", "step")

    def value(self, policy=None):
        length = self.length if self.ends else int(np.log(0.002) / np.log(self.gamma))
        steps = self.run(np.random.default_rng(1), self.tested, length, policy)
        return sum(
            self.gamma**time * np.mean(mean * alive)
            for time, (_, _, mean, _, _, alive) in enumerate(steps)
        )

    def gain(self, policy):
        return self.value(policy) - self.value() if self.effect else 0.0


def either(chance):
    return np.column_stack([1 - chance, chance])


def never(state):
    return np.zeros(len(next(iter(state.values()))), bool)


class Triage(Process):
    """One step. The sicker get more care and do worse anyway. Labels, gaps and three actions."""

    actions = ("home", "ward", "intensive")

    def start(self, rng, n):
        lactate = np.where(rng.random(n) < 0.2, np.nan, rng.lognormal(0.3, 0.5, n)).round(2)
        numbers = {"pulse": rng.normal(90, 15, n).round(), "age": rng.integers(18, 95, n)}
        return numbers | {
            "lactate": lactate,
            "arrival": rng.choice(["walk", "car", "ambulance"], n),
        }

    def risk(self, s):
        lactate = np.nan_to_num(np.log(s["lactate"]), nan=-0.5)
        return (s["pulse"] - 90) / 20 + lactate + (s["arrival"] == "ambulance")

    def behaviour(self, s):
        return 0.1 / 3 + 0.9 * softmax(np.outer(self.risk(s), [-0.8, 0, 0.8]), axis=1)

    def step(self, s, a, rng):
        benefit = np.choose(a, [0.0, 0.4 * (s["age"] > 60) - 0.2, 0.5 * (s["pulse"] > 100) - 0.4])
        mean = -np.logaddexp(0, 2 * self.risk(s)) / 2 + self.effect * benefit
        return s, mean, rng.normal(0, 0.7, len(a)), never(s)


class Campaign(Process):
    """One step. Few customers buy, and what they spend has a heavy tail."""

    episodes = 20_000

    def start(self, rng, n):
        return {"orders": rng.poisson(2, n), "months": rng.integers(1, 25, n)}

    def behaviour(self, s):
        return either(np.where(s["orders"] >= 3, 0.8, 0.3))

    def step(self, s, a, rng):
        chance = expit(
            -4 + 0.4 * s["orders"] + self.effect * a * np.where(s["months"] < 12, 0.8, -0.5)
        )
        spent = (rng.random(len(a)) < chance) * rng.lognormal(-0.5, 1, len(a)) * 80
        return s, 80 * chance, spent - 80 * chance, never(s)


class Titration(Process):
    """Five visits. A dose lowers the pressure that prompted it, and strains weak kidneys."""

    length, episodes = 5, 1_500

    def start(self, rng, n):
        return {"pressure": rng.normal(150, 15, n), "kidney": rng.uniform(30, 110, n)}

    def behaviour(self, s):
        return either(0.1 + 0.8 * expit((s["pressure"] - 145) / 6))

    def step(self, s, a, rng):
        pressure = 0.8 * s["pressure"] + 30 - 6 * self.effect * a + rng.normal(0, 6, len(a))
        mean = -((np.maximum(pressure - 130, 0) / 20) ** 2) - self.effect * a * (s["kidney"] < 55)
        return s | {"pressure": pressure}, mean, rng.normal(0, 0.5, len(a)), never(s)


class Queue(Process):
    """A long record. Opening a second desk costs money, and so does each person who waits."""

    gamma, length, episodes, ends, tested = 0.97, 100, 80, False, 2_000

    def start(self, rng, n):
        return {"waiting": rng.integers(0, 6, n), "busy": rng.random(n) < 0.3}

    def behaviour(self, s):
        return either(np.where(s["waiting"] >= 7, 0.85, 0.15))

    def step(self, s, a, rng):
        n = len(a)
        served = (rng.random((n, 4)) < 0.5)[:, :2].sum(axis=1) + (
            rng.random(n) < 0.9 * self.effect * a
        )
        arrived = (rng.random((n, 3)) < 0.25 + 0.25 * s["busy"][:, None]).sum(axis=1)
        waiting = np.clip(s["waiting"] + arrived - served, 0, 15)
        after = {"waiting": waiting, "busy": s["busy"] ^ (rng.random(n) < 0.1)}
        return after, -0.3 * waiting - 0.6 * self.effect * a, 0.0, never(s)


class Tutor(Process):
    """Sixty pupils, each with an unrecorded ability. A hint helps only on a hard exercise."""

    gamma, length, episodes, ends, tested = 0.9, 80, 60, False, 4_000

    def start(self, rng, n):
        ability = rng.normal(0, 8, n)
        return {"last": 60 + ability + rng.normal(0, 10, n), "hard": rng.random(n), "_own": ability}

    def behaviour(self, s):
        return either(0.25 + 0.5 * (s["last"] < 55))

    def step(self, s, a, rng):
        mean = 53 + s["_own"] + 0.2 * s["last"] - 10 * s["hard"]
        mean, noise = mean + self.effect * a * 12 * (s["hard"] - 0.5), rng.normal(0, 10, len(a))
        return s | {"last": mean + noise, "hard": rng.random(len(a))}, mean, noise, never(s)


class Docking(Process):
    """No chance at all: thrust to bring a drifting craft to rest at zero, before it is lost."""

    gamma, length, episodes, ends, tested = 0.97, 60, 150, False, 1_000
    actions = ("back", "coast", "ahead")

    def start(self, rng, n):
        return {"offset": rng.uniform(-2, 2, n), "speed": rng.uniform(-0.5, 0.5, n)}

    def behaviour(self, s):
        return np.full((len(s["offset"]), 3), 1 / 3)

    def step(self, s, a, rng):
        speed = 0.95 * s["speed"] + 0.15 * self.effect * (a - 1) + 0.02 * np.sin(s["offset"])
        offset = s["offset"] + 0.2 * speed
        return {"offset": offset, "speed": speed}, 1 - (offset / 3) ** 2, 0.0, np.abs(offset) > 3


@dataclass(frozen=True)
class Lending(Process):
    """One step. Below a slanted line the log always refuses, and a loan would lose money."""

    free: bool = True  # whether it experiments above the line

    def start(self, rng, n):
        return {name: rng.normal(size=n).round(2) for name in ("income", "debt", "tenure")}

    def behaviour(self, s):
        return either((s["income"] - s["debt"] > -0.5) * (0.5 if self.free else 1.0))

    def step(self, s, a, rng):
        profit = np.where(s["income"] - s["debt"] > -0.5, 0.3 + 0.6 * s["tenure"], -2)
        return s, 0.3 * s["income"] + self.effect * a * profit, rng.normal(size=len(a)), never(s)


WITH_AN_EFFECT = {
    "triage": Triage(),
    "campaign": Campaign(),
    "titration": Titration(),
    "queue": Queue(),
    "tutor": Tutor(),
    "docking": Docking(),
    "lending": Lending(),
}
PROCESSES = (
    WITH_AN_EFFECT
    | {f"{name}, idle": replace(each, effect=0.0) for name, each in WITH_AN_EFFECT.items()}
    | {"lending, by rule": Lending(free=False)}
)
