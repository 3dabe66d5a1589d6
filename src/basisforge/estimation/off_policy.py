"""Scorers that need only a log."""

import numpy as np

from basisforge.estimation.behaviour import action_probabilities
from basisforge.estimation.design_choice import evaluation_design
from basisforge.estimation.fitted_value import FittedValue
from basisforge.estimation.importance import (
    Weights,
    doubly_robust,
    importance_weights,
    weighted_importance,
)
from basisforge.estimation.logged_value import logged_values
from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy
from basisforge.policy.support import Support
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training


class Logged:
    """Scorers on one sample. Each method gives a term for every episode."""

    def __init__(
        self,
        training: Training,
        habits: Support,
        rng: np.random.Generator,
        design: Design | None = None,
    ) -> None:
        self.data, self.gamma = training.transitions, training.gamma
        self.to_come = logged_values(self.data, self.gamma, rng)
        self.spread = float(self.to_come[self.data.first_steps].std())
        self.fitted = FittedValue(
            training, design or evaluation_design(training, self.to_come, rng)
        )
        self._probabilities = action_probabilities(self.data, habits)

    def weights(self, policy: Policy) -> Weights:
        return importance_weights(self.data, self.fitted.choices(policy), self._probabilities)

    def fitted_q(self, policy: Policy) -> Array:
        return self.fitted.start_values(self.fitted.choices(policy))

    def importance(self, policy: Policy) -> Array:
        return weighted_importance(self.data, self.weights(policy), self.gamma)

    def doubly_robust(self, policy: Policy) -> Array:
        choices = self.fitted.choices(policy)
        weights = importance_weights(self.data, choices, self._probabilities)
        return doubly_robust(
            self.data, weights, self.gamma, choices, self.fitted.action_values(choices)
        )

    def extra_standard_error(self, policy: Policy) -> float:
        """Return the error of a mean over only the episodes that follow the policy throughout."""
        return self.spread / max(self.weights(policy).sample_size, 1) ** 0.5
