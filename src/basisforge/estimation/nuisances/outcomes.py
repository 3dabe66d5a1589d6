"""The expected reward: what a situation is worth, and what each action adds to that."""

import numpy as np

from basisforge.estimation.nuisances.folds import Cases, CrossFitted
from basisforge.estimation.nuisances.regression import Regression, by_group
from basisforge.foundation.arrays import Array


class Outcomes:
    """Each action's own model is fitted to the residuals of one that all actions share."""

    def __init__(
        self, cases: Cases, actions: Array, rewards: Array, units: Array, rng: np.random.Generator
    ) -> None:
        self._shared = CrossFitted(cases, rewards[:, None], units, rng)
        # One more than were taken stands for any action that never was.
        self._actions, self._effects = int(actions.max()) + 2, []
        for model, rows in zip(self._shared.models, self._shared.training, strict=True):
            residuals = rewards[rows, None] - model.fitted
            for action in range(self._actions):
                own = np.flatnonzero(actions[rows] == action)
                known = cases.covariates.take(rows[own]), residuals[own], units[rows[own]]
                self._effects.append(Regression(*known, rng))

    def means(self, cases: Cases) -> Array:
        """Return the expected reward under the logging policy."""
        return self._shared(cases)[:, 0]

    def effects(self, cases: Cases, actions: Array) -> Array:
        places = self._shared.places(cases) * self._actions + actions.clip(max=self._actions - 1)
        return by_group(self._effects, cases.covariates, places)[:, 0]
