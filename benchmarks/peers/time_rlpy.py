"""Seconds for five iterations of rlpy3's LSPI on an .npz file, or for one greedy step."""

import sys
import time

import numpy as np
from rlpy.agents import LSPI
from rlpy.domains import InfCartPoleBalance
from rlpy.policies import eGreedy
from rlpy.representations import IndependentDiscretization
from rlpy.representations.representation import Representation


class Given(Representation):
    """Features that are looked up, so that only the solver is timed."""

    def __init__(self, domain, table):
        super().__init__(domain, table.shape[1])
        self.table = table

    def phi_non_terminal(self, state):
        return self.table[int(state[0])]

    def feature_type(self):
        return self.table.dtype


def solving(data):
    count = len(data["actions"])
    features = Given(InfCartPoleBalance(), np.vstack([data["before"], data["after"]]))
    agent = LSPI(eGreedy(features), features, 0.95, count, count + 1, 4, -1)
    actions, rewards, ends = data["actions"], data["rewards"], data["terminated"]
    for row in range(count):
        action, reward, end = actions[row], rewards[row], ends[row]
        agent.store_samples(np.array([row, 0]), action, reward, np.array([count + row, 0]), 0, end)
    start = time.perf_counter()
    agent.LSTD()
    agent.policyIteration()
    return time.perf_counter() - start


def stepping(steps=20_000):
    domain = InfCartPoleBalance()
    policy = eGreedy(IndependentDiscretization(domain, 21), 0)
    state, ended, legal = domain.s0()
    start = time.perf_counter()
    for _ in range(steps):
        _, state, ended, legal = domain.step(policy.pi(state, ended, legal))
        if ended:
            state, ended, legal = domain.s0()
    return (time.perf_counter() - start) / steps


print(solving(np.load(sys.argv[1])) if sys.argv[1:] else stepping())
