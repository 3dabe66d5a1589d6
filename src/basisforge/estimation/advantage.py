"""A log as a problem of one step, from which confounding has been taken out.

Each step's reward becomes its return less what its observation alone predicts, as in the R-learner
(Nie and Wager, 2021). With overlap weights (Li, Morgan and Zaslavsky, 2018) every action is then
taken equally often in every situation. A regression for each action gives its advantage, and has no
need to fit what the situation itself is worth.
"""

from dataclasses import replace

import numpy as np

from basisforge.estimation.nuisances.models import LEAST_PROPENSITY, Nuisances
from basisforge.foundation.arrays import Array
from basisforge.policy.support import Support
from basisforge.solvers.training import Training


def centred_returns(nuisances: Nuisances, values: Array) -> Array:
    """Return each step's reward and next value, less their cross-fitted mean in its situation."""
    data = nuisances.data
    if not nuisances.discounts.any():
        return nuisances.centred_rewards - nuisances.mean_rewards[data.state]
    own = (values - nuisances.baseline)[data.state]
    returns, own = nuisances.td_errors(values) + own, own - own.mean()
    # A situation's own value shares its errors with the next one's, so it is taken out first.
    returns -= own * (own @ returns) / (own @ own or 1)
    return nuisances.residuals(returns)


def adjusted(nuisances: Nuisances, returns: Array, support: Support | None, least: int) -> Training:
    """Return the one-step problem. `least` is the log's own `min_episodes`."""
    data = nuisances.data
    allowed = data.allowed()[data.state]
    if support is not None:
        allowed = support.allowed(data.observations[data.state], allowed)
    inverses = allowed / nuisances.propensities[data.state].clip(LEAST_PROPENSITY)
    weights = allowed.sum(axis=1) / inverses.sum(axis=1) / nuisances.probabilities
    # A step with no choice says nothing of any, and one that is not supported may be a slip.
    weights *= np.where(
        allowed[np.arange(len(data)), data.actions] & (allowed.sum(axis=1) > 1), 1, 1e-3
    )
    ends = np.ones(len(data), bool)
    steps = replace(data, rewards=returns, terminated=ends, truncated=~ends, censored=None)
    steps = steps.with_min_episodes(least)
    return Training(steps, nuisances.gamma, support, weights / np.average(weights, weights=weights))
