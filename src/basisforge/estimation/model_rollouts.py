"""Rollouts in a model of the log's dynamics. They rank candidates, and are never evidence."""

from collections.abc import Callable
from functools import partial

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.learned import LearnedSimulator
from basisforge.estimation.estimator import Estimator
from basisforge.estimation.model_fitting import ModelFit
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.foundation.arrays import Array
from basisforge.policy.protocol import Policy
from basisforge.simulation.rollouts import Rollouts

_LONGEST = 2_000


class ModelRollouts(Estimator):
    """One model takes leaving the log for the worst. Another, of a resample, holds at its edge."""

    rolls_out = True

    def __init__(self, nuisances: Nuisances) -> None:
        data, gamma, rng = (
            nuisances.recorded.followed(),
            nuisances.gamma,
            nuisances.stream("rollouts"),
        )
        fit = ModelFit(data, gamma, rng)
        pessimistic = fit.dynamics()
        clamped = fit.dynamics(rng.exponential(size=len(fit.data)))._replace(outside=np.nan)
        # Undiscounted, a policy may outlast every logged episode, and that is worth finding.
        horizon = min(nuisances.horizon * (2 if gamma == 1 else 1), _LONGEST)
        self.rollouts = [
            Rollouts(
                LearnedSimulator(columns=data.schema, fitted=each, horizon=horizon),
                data.schema,
                gamma,
            )
            for each in (pessimistic, clamped)
        ]
        sizes = (30, 100, 500) if fit.is_random else (4, 10, 30)
        self._seeds = [[episode_seeds(rng, size) for _ in self.rollouts] for size in sizes]
        self._error = fit.is_random * fit.data.returns(gamma).std() / fit.data.episodes**0.5

    def __call__(self, policy: Policy, round_: int = -1) -> Array:
        runs = zip(self.rollouts, self._seeds[round_], strict=True)
        return np.concatenate([model.run(policy, seeds).values for model, seeds in runs])

    def scorers(self) -> list[Callable[[Policy], Array]]:
        return [partial(self, round_=each) for each in range(3)]

    def extra_standard_error(self, policy: Policy) -> float:
        return float(self._error)
