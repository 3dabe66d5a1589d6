"""Seconds for MushroomRL's features and five LSPI iterations, on the steps in an .npz file."""

import sys
import time

import numpy as np
from mushroom_rl.algorithms.value import LSPI
from mushroom_rl.core import MDPInfo
from mushroom_rl.features import Features
from mushroom_rl.features.basis import GaussianRBF, PolynomialBasis
from mushroom_rl.features.tiles import Tiles
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.spaces import Box, Discrete

data, limits = np.load(sys.argv[1]), np.array([np.pi / 2, 2])
if sys.argv[2] == "RBFs":
    bumps = [
        GaussianRBF(np.array([x * np.pi / 4, y]), np.full(2, 2))
        for x in (-1, 0, 1)
        for y in (-1, 0, 1)
    ]
    features = Features(basis_list=[PolynomialBasis(), *bumps])
else:
    features = Features(tilings=[Tiles([-x, 1.1 * x], 21, [i]) for i, x in enumerate(limits)])
ends, actions = data["terminated"], data["actions"][:, None]
steps = list(zip(data["before"], actions, data["rewards"], data["after"], ends, ends, strict=True))
shapes = {"input_shape": (features.size,), "output_shape": (3,), "n_actions": 3}
info = MDPInfo(Box(-limits, limits), Discrete(3), 0.95, 3000)
agent = LSPI(info, EpsGreedy(0.0), shapes, features=features)
# It has no limit on iterations, so its tolerance is made to pass on the sixth look.
agent._epsilon = iter([-1] * 5 + [np.inf]).__next__
start = time.perf_counter()
agent.fit(steps)
print(time.perf_counter() - start)
