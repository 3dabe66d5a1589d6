"""What an estimator is, and the table of them. A new one is a module and a line here."""

from collections.abc import Callable, Sequence
from typing import Protocol

from basisforge.foundation.arrays import Array
from basisforge.foundation.catalogue import Catalogue
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts

ESTIMATORS = Catalogue(
    "estimator",
    {
        "double-rl": "basisforge.estimation.double_rl:DoubleRL",
        "doubly-robust": "basisforge.estimation.doubly_robust:DoublyRobust",
        "fitted-q": "basisforge.estimation.fitted_value:FittedQ",
        "importance": "basisforge.estimation.importance:ImportanceSampling",
        "model": "basisforge.estimation.model_rollouts:ModelRollouts",
        "stitching": "basisforge.estimation.stitching:Stitching",
    },
)


class Estimator(Protocol):
    """Made once from a `Nuisances`, and then asked about any number of policies."""

    # Whether it steps a model of the dynamics, and so may be fitted to the steps learned from.
    rolls_out: bool = False
    rollouts: Sequence[Rollouts] = ()  # of those models

    def __call__(self, policy: Policy) -> Array:
        """Return a term for each of a fixed set of episodes. Their mean is the policy's value."""

    def scorers(self) -> list[Callable[[Policy], Array]]:
        """Return it for a search, a screening and a validation: on new episodes, if it has any."""
        return [self] * 3

    def extra_standard_error(self, policy: Policy) -> float:
        """Return any error of that mean which the terms' scatter does not show."""
        return 0.0
