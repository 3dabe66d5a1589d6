"""Our card beside trees that are distilled from the same teacher, with as many simulator steps.

The trees follow VIPER (Bastani, Pu and Solar-Lezama, 2018): DAgger, with each state weighted by the
range of its action values, and the best round's tree kept. Figures are medians of three seeds.
"""

import gymnasium
import numpy as np
from sklearn.tree import DecisionTreeClassifier

import basisforge

COLUMNS = ("Environment", "Teacher", "Card; its size", "Tree of 10 cuts", "Tree of 63 cuts")
SEEDS = range(300, 303)
TASKS = {  # the teacher's steps, and then each student's
    "CartPole-v1": (25_000, 20_000),
    "Acrobot-v1": (50_000, 30_000),
    "LunarLander-v3": (100_000, 150_000),
}
SIZE, ROUNDS, TESTS = 10, 20, 50


def episode(env, choose, seed):
    """Return the observations and the return."""
    (seen, _), states, total, over = env.reset(seed=seed), [], 0.0, False
    while not over:
        states.append(seen)
        seen, reward, *ends, _ = env.step(int(choose(seen[None])[0]))
        total, over = total + reward, any(ends)
    return states, total


def mean_return(task, choose):
    env = gymnasium.make(task)
    return np.mean([episode(env, choose, 10**6 + number)[1] for number in range(TESTS)])


def viper(task, teacher, steps, cuts, seed):
    env, rng = gymnasium.make(task), np.random.default_rng(seed)
    choose, states, tried = teacher.choose, [], []
    while len(states) < steps:
        returns, enough = [], min(len(states) + steps / ROUNDS, steps)
        while len(states) < enough:
            visited, total = episode(env, choose, int(rng.integers(10**6)))
            states, returns = states + visited, [*returns, total]
        tried.append((np.mean(returns), choose))
        values = teacher.values(seen := np.array(states, float))
        tree = DecisionTreeClassifier(max_leaf_nodes=cuts + 1, random_state=0)
        tree.fit(seen, values.argmax(axis=1), np.ptp(values, axis=1))

        def choose(rows, tree=tree):
            return tree.classes_[tree.tree_.predict(rows).argmax(axis=1)]

    return max(tried[1:], key=lambda each: each[0])[1]


def outcome(task, seed):
    (taught, steps), env = TASKS[task], gymnasium.make(task)
    sample = basisforge.collect(env, steps=taught // 5, seed=seed)
    dense = basisforge.Auto(budget=taught - len(sample), seed=seed).for_less_data(None)
    teacher = dense.fit(sample, env)
    own = basisforge.collect(env, steps=steps // 10, seed=seed, policy=teacher, epsilon=0.1)
    options = {"budget": steps - len(own), "max_features": SIZE, "seed": seed}
    card = basisforge.DecisionList(teacher=teacher, **options).fit(own, env)
    trees = [viper(task, teacher, steps, cuts, seed) for cuts in (SIZE, 63)]
    return [mean_return(task, each) for each in (teacher.choose, card.choose, *trees)] + [card.size]


def measure():
    for task in TASKS:
        teacher, card, *trees, size = np.median([outcome(task, seed) for seed in SEEDS], axis=0)
        yield task, teacher, (card, f"{size:.0f}"), *trees
