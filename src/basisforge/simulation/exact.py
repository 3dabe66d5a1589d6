"""A policy against the exact optimum of a finite domain."""

import numpy as np

from basisforge.domains.enumeration import finite_model
from basisforge.domains.simulator import Simulator
from basisforge.foundation.seeds import stream
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.dynamic_programming import optimal_values, policy_values

_DRAWS = 20


class ExactMetrics:
    """The encoder paper's errors over all states, averaged over draws of how they look."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._model = simulator, finite_model(simulator)
        self._optimal = optimal_values(self._model, simulator.gamma)

    def __call__(self, policy: LearnedPolicy, seed: int) -> dict[str, float]:
        model, simulator, best = self._model, self._simulator, self._optimal.max(axis=1)
        states = np.tile(model.states, (_DRAWS, 1))
        legal = np.tile(model.legal, (_DRAWS, 1))
        seen = simulator.observe(states, stream(seed, "looks")) if policy.schema.image else states
        actions = policy.choose(seen, legal).reshape(_DRAWS, -1)
        regrets = best - self._optimal[np.arange(len(best)), actions]
        shares = np.eye(legal.shape[1])[actions].mean(axis=0)
        exact = policy_values(model, shares, simulator.gamma, simulator.horizon)
        found = {}
        if isinstance(policy, LinearPolicy):
            values = policy.values(seen).max(axis=1, where=legal, initial=-np.inf)
            errors = np.linalg.norm(values.reshape(_DRAWS, -1) - best, axis=1)
            found["relative_value_error"] = float(errors.mean() / np.linalg.norm(best))
        return found | {
            "action_error": float((regrets > 1e-12).sum(axis=1).mean()),
            "exact_return": float(model.start @ exact),
        }
