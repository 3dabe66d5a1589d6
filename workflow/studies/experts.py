"""The experts that `gymnasium.yaml` learns from."""

from types import SimpleNamespace

from gymnasium.envs.box2d.lunar_lander import heuristic

DISCRETE = SimpleNamespace(unwrapped=SimpleNamespace(continuous=False))
ENGINES = "nothing", "left engine", "main engine", "right engine"


def lander(seen):
    """Gymnasium's own controller for LunarLander."""
    return ENGINES[heuristic(DISCRETE, list(seen.values()))]
