"""Seconds for five iterations of MushroomRL's LSPI, on the features in an .npz file."""

import sys
import time

import numpy as np
from mushroom_rl.algorithms.value import LSPI
from mushroom_rl.core import MDPInfo
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.spaces import Box, Discrete

data = np.load(sys.argv[1])
before, after, k = 1.0 * data["before"], 1.0 * data["after"], data["before"].shape[1]
ends = data["terminated"]
steps = list(zip(before, data["actions"][:, None], data["rewards"], after, ends, ends, strict=True))
shapes = {"input_shape": (k,), "output_shape": (3,), "n_actions": 3}
agent = LSPI(MDPInfo(Box(0, 1, (k,)), Discrete(3), 0.95, 3000), EpsGreedy(0.0), shapes)
# It has no limit on iterations, so its tolerance is made to pass on the sixth look.
agent._epsilon = iter([-1] * 5 + [np.inf]).__next__
start = time.perf_counter()
agent.fit(steps)
print(time.perf_counter() - start)
