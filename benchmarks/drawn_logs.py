"""Generators of problems. Each seed draws its own columns, logging policy and effects.

A problem has a `log`, the `options` to read it with, a fixed `rule` and the true `gain` of any
policy. A policy here maps a table of observations to a series of action labels.
"""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import expit, softmax


def choose_one(rng, *options):
    return options[rng.integers(len(options))]


def sample_actions(chances, luck):
    return (luck[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def z_scores(values):
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)


def random_network(rng, inputs):
    """Return a smooth function of a few of the inputs, with unit variance on these."""
    used = rng.permutation(inputs.shape[1])[: rng.integers(1, 4)]
    first, bias, second = rng.normal(size=(len(used), 4)), rng.normal(size=4), rng.normal(size=4)

    def raw(values):
        return np.tanh(values[:, used] @ first + bias) @ second

    centre, scale = raw(inputs).mean(), raw(inputs).std()
    return lambda values: (raw(values) - centre) / scale


def as_numbers(labels, actions):
    return np.argmax(np.asarray(labels)[:, None] == np.array(actions), axis=1)


class Outreach:
    """One contact a row, with counts, gaps, branches of very uneven size, and time stamps."""

    gamma, population = 1.0, 120_000

    def __init__(self, seed):
        rng = np.random.default_rng([seed, 31])
        self.actions = tuple("abcde"[: rng.integers(2, 6)])
        self.options = {"one_step": True}
        logger = choose_one(rng, "guideline", "staggered", "by branch", "night shift", "managers")
        outcome = choose_one(rng, "count", "heavy tail", "rare", "exact")
        self.traits = f"{logger}, {outcome}"
        inputs, branch, hours = self._draw_columns(rng, even=logger == "by branch")
        level, night = rng.normal(size=branch.max() + 1)[branch], hours % 24 < 7
        need, time = random_network(rng, inputs)(inputs), z_scores(hours)
        opened = time > rng.normal(size=8)[branch % 8]
        lean = {
            "guideline": 2.0 * (need > np.quantile(need, 0.7)) - 1,
            "staggered": 2.0 * opened - 1,
            "by branch": 0 * need,
            "night shift": 2.0 * night - 1 + 0.4 * need,
            "managers": 0.8 * level + 0.4 * need,
        }[logger]
        count = len(self.actions)
        self.chances = 0.2 / count + 0.8 * softmax(np.outer(lean, rng.normal(size=count)), axis=1)
        base = 0.5 * need + 0.3 * level + 0.3 * time - 0.5 * night
        lifts = [rng.normal(0, 0.3) + random_network(rng, inputs)(inputs) for _ in self.actions]
        scores = base[:, None] + choose_one(rng, 0, 0.15, 0.4) * np.column_stack(lifts)
        self.means = {"count": np.exp(scores / 2), "rare": expit(scores - 3)}.get(outcome, scores)
        rows = np.arange(int(np.exp(rng.uniform(np.log(2_000), np.log(30_000)))))
        luck = rng.random(self.population)
        taken = sample_actions(self.chances, luck[branch] if logger == "by branch" else luck)[rows]
        mean = self.means[rows, taken]
        rewards = {
            "count": lambda: rng.poisson(mean),
            "heavy tail": lambda: mean + rng.standard_t(2.5, len(rows)),
            "rare": lambda: 1 * (rng.random(len(rows)) < mean),
            "exact": lambda: mean,
        }[outcome]()
        stamps = [datetime(2024, 3, 1) + timedelta(hours=int(hour)) for hour in hours[rows]]
        self.log = self.table[rows].with_columns(
            sent=pl.Series(stamps), action=pl.Series(self.actions).gather(taken), reward=rewards
        )
        if rng.random() < 0.3:
            self.log = self.log.with_columns(action_probability=self.chances[rows, taken])
        self._advice = rng.integers(count, size=2)

    def _draw_columns(self, rng, even):
        size, branches = self.population, choose_one(rng, 30, 100, 300)
        shares = 1 / (np.arange(branches) + (1e6 if even else 3))
        branch = rng.choice(branches, size, p=shares / shares.sum())
        common = rng.normal(size=(size, 1))
        inputs = 0.6 * common + 0.8 * rng.normal(size=(size, 5))
        columns = {
            "visits": rng.poisson(np.exp(inputs[:, 0] / 2 + 1)),
            "balance": np.exp(7 + inputs[:, 1]).round(2),
            "score": np.where(rng.random(size) < 0.2, np.nan, inputs[:, 2].round(2)),
            "member": inputs[:, 3] > 0.5,
            "age": (45 + 12 * inputs[:, 4]).round().astype(int),
        }
        seen = columns | {"balance": inputs[:, 1], "score": np.nan_to_num(columns["score"], nan=-1)}
        self.table = pl.DataFrame(columns | {"branch": np.char.add("b", branch.astype(str))})
        self.table = self.table.fill_nan(None)
        return z_scores(np.column_stack([*seen.values()])), branch, rng.integers(2_400, size=size)

    def rule(self, seen):
        return self.actions[self._advice[int(seen["age"] >= 45)]]

    def gain(self, policy):
        chosen = as_numbers(policy(self.table), self.actions)
        own = self.means[np.arange(self.population), chosen]
        return round(float(np.mean(own - (self.means * self.chances).sum(axis=1))), 9)


class Fleet:
    """Machines with a few drifting readings. Some fail for good, and some are sold after a loss."""

    tested = 6_000

    def __init__(self, seed):
        rng = np.random.default_rng([seed, 32])
        self.width, self.gamma = rng.integers(1, 5), choose_one(rng, 0.7, 0.85, 0.93)
        self.actions = ("run", "slow", "service")[: rng.integers(2, 4)]
        self.columns = [f"reading_{index}" for index in range(self.width)]
        self.effect, self.fails = choose_one(rng, 0, 0.3, 0.7), choose_one(rng, False, True)
        sold, length = choose_one(rng, False, True), choose_one(rng, 8, 25, 80)
        self.traits = f"{length} steps{', failures' * self.fails}{', sales' * sold}"
        points = rng.normal(size=(2_000, self.width))
        self.income, self.habit, self.bend = (random_network(rng, points) for _ in range(3))
        self.memory = rng.uniform(0.3, 0.85, self.width)
        self.pushes = rng.normal(0, 0.5, (len(self.actions), self.width))
        self.costs = rng.normal(0, 0.3, len(self.actions))
        self.leans = rng.normal(0, 0.8, len(self.actions))
        self._cut, self._advice = rng.normal(0, 0.5), rng.permutation(len(self.actions))
        episodes = choose_one(rng, 6_000, 20_000) // length
        rows, recorded = [], np.ones(episodes, bool)
        for step, (seen, taken, mean, failed, alive) in enumerate(self._run(rng, episodes, length)):
            reward = mean + rng.normal(0, 0.7, episodes)
            roles = {"episode": np.arange(episodes), "step": step, "reward": reward.round(3)}
            labels = pl.Series(self.actions).gather(taken)
            rows.append(
                seen.with_columns(**roles, action=labels, terminated=failed).filter(
                    alive & recorded
                )
            )
            recorded &= ~(sold & (reward < -1.5) & (rng.random(episodes) < 0.4))
        self.log, self.options = pl.concat(rows).sort("episode", "step"), {}

    def _run(self, rng, count, length, policy=None):
        x, alive = rng.normal(size=(count, self.width)), np.ones(count, bool)
        for _ in range(length):
            seen = pl.DataFrame(x.round(3), self.columns)
            chances = softmax(np.outer(self.habit(x), self.leans), axis=1)
            taken = sample_actions(0.8 * chances + 0.2 / len(self.actions), rng.random(count))
            taken = taken if policy is None else as_numbers(policy(seen), self.actions)
            mean = self.income(x) + self.effect * self.costs[taken]
            failed = self.fails & (rng.random(count) < expit(-4 - self.income(x)))
            yield seen, taken, mean - 4 * failed, failed, alive
            alive = alive & ~failed
            drift = 0.2 * self.bend(x)[:, None] + self.effect * self.pushes[taken]
            x = self.memory * x + drift + rng.normal(0, 0.6, x.shape)

    def rule(self, seen):
        return self.actions[self._advice[int(seen["reading_0"] >= self._cut)]]

    def _value(self, policy):
        length = int(np.log(0.002) / np.log(self.gamma))
        steps = enumerate(self._run(np.random.default_rng(3), self.tested, length, policy))
        return sum(self.gamma**t * np.mean(mean * alive) for t, (_, _, mean, _, alive) in steps)

    def gain(self, policy):
        return self._value(policy) - self._value(None) if self.effect else 0.0


GENERATORS = {"outreach": Outreach, "fleet": Fleet}
