"""Which rows each row's models may learn from."""

from typing import NamedTuple

import numpy as np

from basisforge.estimation.nuisances.covariates import Covariates
from basisforge.estimation.nuisances.regression import Regression, at_most, by_group, memberships
from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions

FOLDS = 4
_MOST_ROWS = 60_000  # that one model learns from
_REFITS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)  # shares of an adaptive log, in time
_WINDOWS = (0, 30, 100, 300, 1_000, 3_000)  # earlier rows that may join a period's own
_ADAPTS = 2.0  # standard errors
_NEAR = 0.1  # of the periods, on either side of one


class Cases(NamedTuple):
    """Some observations, with what says which model may predict each."""

    covariates: Covariates
    folds: Array
    periods: Array | None = None  # only where the logging adapts

    def take(self, rows: Array) -> "Cases":
        periods = None if self.periods is None else self.periods[rows]
        return Cases(self.covariates.take(rows), self.folds[rows], periods)


class CrossFitted:
    """A regression for each fold, fitted on the others.

    With periods, it is fitted on earlier periods alone. What has changed since is taken from the
    latest rows, and from the other folds of the row's own period.
    """

    def __init__(
        self, cases: Cases, targets: Array, units: Array, rng: np.random.Generator
    ) -> None:
        self._refits = self._periods = None
        if cases.periods is not None:
            self._refits = np.unique(np.quantile(cases.periods, _REFITS, method="lower"))
        own = self.places(cases)
        if self._refits is None:
            self.training = [at_most(own != fold, _MOST_ROWS) for fold in range(FOLDS)]
        else:
            self.training = [at_most(own < at, _MOST_ROWS) for at in range(len(self._refits) + 1)]
        self.models = [
            Regression(cases.covariates.take(rows), targets[rows], units[rows], rng)
            for rows in self.training
        ]
        if cases.periods is not None:
            residuals = targets - self(cases)
            self._periods, periods = np.unique_inverse(cases.periods)
            self._levels = _recent_levels(periods, cases.folds, residuals)

    def places(self, cases: Cases) -> Array:
        """Return the place of the model that predicts each case."""
        if self._refits is None or cases.periods is None:
            return cases.folds
        return self._refits.searchsorted(cases.periods)

    def __call__(self, cases: Cases) -> Array:
        values = by_group(self.models, cases.covariates, self.places(cases))
        if self._periods is None or cases.periods is None:
            return values
        periods = self._periods.searchsorted(cases.periods, "right").clip(1) - 1
        return values + self._levels[periods, cases.folds]


def _recent_levels(periods: Array, folds: Array, residuals: Array) -> Array:
    """Return a mean residual for each period and fold, over the window that predicts best."""
    count = periods.max() + 1
    totals = np.column_stack([np.ones(len(periods)), residuals])
    cells = memberships((periods * FOLDS + folds)[:, None], count * FOLDS).T @ totals
    cells = cells.reshape(count, FOLDS, -1)
    whole = cells.sum(axis=1)
    before, tried = whole.cumsum(axis=0) - whole, []
    for window in _WINDOWS:
        first = (before[:, 0].searchsorted(before[:, 0] - window, "right") - 1).clip(0)
        sums = (whole + before - before[first])[:, None] - cells
        tried.append(sums[:, :, 1:] / (sums[:, :, :1] + 1))
    return min(tried, key=lambda levels: np.sum((residuals - levels[periods, folds]) ** 2))


def adapts_to_rewards(data: Transitions) -> bool:
    """Say whether an action is taken more often after a period in which it was lucky."""
    if data.period is None or data.longest > 1 or np.isnan(data.period).any():
        return False
    periods = np.unique_inverse(data.period)[1]
    count, actions = periods.max() + 1, np.unique_inverse(data.actions)[1]
    rewards = data.rewards / (np.abs(data.rewards).max() or 1)
    totals = np.column_stack([np.ones(len(data)), rewards])
    taken = memberships(actions[:, None], actions.max() + 1)
    summing = memberships(periods[:, None], count).T
    running = np.column_stack([summing @ totals, (summing @ taken).toarray()]).cumsum(axis=0)
    running = np.vstack([np.zeros(running.shape[1]), running])
    at, near = np.arange(count) + 1, max(1, round(_NEAR * count))
    before = running[at] - running[(at - near).clip(0)]
    after = running[(at + near).clip(max=count)] - running[at]
    around = (before + after) / (before + after)[:, :1]
    rise = (after / after[:, :1].clip(1) - (after[:, :1] > 0) * before / before[:, :1])[:, 2:]
    rise -= np.sum(rise * around[:, 2:], axis=1, keepdims=True)
    luck = rewards - around[periods, 1]
    luck -= (np.bincount(actions, luck) / np.bincount(actions))[actions]
    terms = np.bincount(data.units, luck * rise[periods, actions])
    return bool(terms.sum() > _ADAPTS * np.linalg.norm(terms))
