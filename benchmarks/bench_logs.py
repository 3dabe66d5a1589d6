"""`fit` with its defaults on five logs of each Gymnasium task, which it cannot run.

The policy and the card are then scored in the task itself. Returns and sizes are medians.
"""

import gymnasium
import numpy as np
import polars as pl

import basisforge
from basisforge.policy.card import card_of

COLUMNS = ("Log", "Its own return", "The policy's; its worst", "The card's; its size", "`better`")
SEEDS = range(200, 205)
# Each task's logged steps, the share of them that are random, the rule of the rest, and its tests.
TASKS = {
    "CartPole-v1": (10_000, 1, None, 100),
    "Acrobot-v1": (10_000, 0.7, lambda seen: 2 * int(seen[5] > 0), 100),
    "MountainCar-v0": (10_000, 0.5, lambda seen: 2 * int(seen[1] > 0), 100),
    "FrozenLake-v1": (30_000, 1, None, 2_000),
    "Blackjack-v1": (30_000, 1, None, 50_000),
}


def write_log(task, seed):
    (steps, random, rule, _), env = TASKS[task], gymnasium.make(task)
    rng, rows, episode = np.random.default_rng(seed), [], 0
    columns = basisforge.make_simulator(gymnasium=task).observed_schema().columns
    seen, _ = env.reset(seed=seed)
    for _ in range(steps):
        action = int(rng.integers(env.action_space.n)) if rng.random() < random else rule(seen)
        after, reward, terminated, truncated, _ = env.step(action)
        rows.append([*np.ravel(seen).tolist(), *np.ravel(after).tolist()])
        rows[-1] += [episode, action, float(reward), bool(terminated)]
        episode += terminated or truncated
        seen = env.reset()[0] if terminated or truncated else after
    names = [f"{side}{column.name}" for side in ("", "next_") for column in columns]
    labelled = [column.name for column in columns if column.kind == "category"]
    roles = ["episode", "action", "reward", "terminated"]
    return pl.DataFrame(rows, [*names, *roles], orient="row"), labelled


def outcome(task, seed):
    log, labelled = write_log(task, seed)
    result = basisforge.fit(log, categorical=labelled, cores=2)
    card, env = card_of(result.policy), gymnasium.make(task)
    returns = (basisforge.simulate(p, env, TASKS[task][-1]).returns for p in (result.policy, card))
    own = log["reward"].sum() / log["episode"].n_unique()
    return own, *map(np.mean, returns), card.size, result.verdict.verdict == "better"


def measure():
    for task, (steps, random, *_) in TASKS.items():
        own, policy, card, size, better = np.transpose([outcome(task, seed) for seed in SEEDS])
        yield (
            f"{task}: {steps:,} steps, {random:.0%} random",
            np.median(own),
            (np.median(policy), policy.min()),
            (np.median(card), f"{np.median(size):.0f}"),
            f"{better.sum():.0f} of {len(SEEDS)}",
        )
