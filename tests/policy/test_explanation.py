import numpy as np
import polars as pl

import basisforge


def test_a_condition_never_favours_an_action_that_the_policy_does_not_take():
    rng = np.random.default_rng(0)
    x, action = rng.random(3000), rng.integers(3, size=3000)
    reward = np.choose(action, [0.5 + 0 * x, x, 3 * x - 5])  # the last gains most from x, and loses
    steps = {"x": x, "action": action, "reward": reward, "terminated": True}
    log = basisforge.read_transitions(pl.DataFrame(steps), cuts={"x": [0.25, 0.5, 0.75]})
    found = basisforge.effects(basisforge.FixedBasis().fit(log), log)
    assert {each.formula: each.favours for each in found} == {"x < 0.5": 0, "x >= 0.5": 1}
