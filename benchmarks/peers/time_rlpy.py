"""Seconds for rlpy3's features and five LSPI iterations on an .npz file, or for one greedy step."""

import sys
import time

import numpy as np
from rlpy.agents import LSPI
from rlpy.domains import InfCartPoleBalance
from rlpy.policies import eGreedy
from rlpy.representations import RBF, IndependentDiscretization


def solving(data, basis):
    domain, count = InfCartPoleBalance(), len(data["actions"])
    if basis == "RBFs":
        features = RBF(domain, num_rbfs=10, const_feature=False)
    else:
        features = IndependentDiscretization(domain, 21)
    agent = LSPI(eGreedy(features), features, 0.95, count, count + 1, 4, -1)
    before, after = (data[name].clip(*domain.statespace_limits.T) for name in ("before", "after"))
    actions, rewards, ends = data["actions"], data["rewards"], data["terminated"]
    start = time.perf_counter()
    for row in range(count):
        agent.store_samples(before[row], actions[row], rewards[row], after[row], 0, ends[row])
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


print(solving(np.load(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else stepping())
