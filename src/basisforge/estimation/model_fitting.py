"""Fitting a stand-in simulator to a log."""

import itertools
import math
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from basisforge.domains.learned import LearnedDynamics
from basisforge.features.bases import polynomial
from basisforge.features.layers import apply_layer, chained
from basisforge.features.screening import screened_inputs
from basisforge.foundation.arrays import Array
from basisforge.foundation.grouping import distinct_rows
from basisforge.solvers.problem import return_bounds
from basisforge.solvers.regression import pooled_ridge
from basisforge.transitions.data import Transitions

_MOST_TERMS, _STEPS_A_TERM, _MOST_STEPS = 130, 6, 20_000
_MOST_INPUTS = 60
_MARGIN = 0.25  # of a column's range, beyond which the model is not trusted
_JITTER = 0.01  # of a column's deviation
_POOLINGS = (100.0, 1.0)  # how firmly the actions share their higher terms
_LONE = 0.02  # of the steps
_CLOSE = 0.15  # of a change's deviation


def moving_columns(data: Transitions) -> Array:
    ends = (data.observations[:][rows[~data.terminated]] for rows in (data.state, data.next_state))
    before, after = ends
    return np.flatnonzero(((before != after) & ~(np.isnan(before) & np.isnan(after))).any(axis=0))


def can_model(data: Transitions) -> bool:
    """Say whether what changes is numbers that seldom repeat, with every action always legal."""
    if data.schema.image or data.legal is not None or (~data.terminated).sum() < 100:
        return False
    if sum(len(column.labels) or 1 for column in data.schema.columns) > _MOST_INPUTS:
        return False
    moving = moving_columns(data)
    used = np.r_[data.state, data.next_state[~data.terminated]]
    numbers = all(data.schema.columns[i].kind == "number" for i in moving)
    complete = not np.isnan(data.observations[:][used][:, moving]).any()
    return (
        numbers
        and complete
        and len(moving) > 0
        and len(distinct_rows(data.observations[:])[0]) > len(data) / 3
    )


class ModelFit:
    """Polynomials for each action's change and reward, and a logistic model of ending."""

    def __init__(self, log: Transitions, gamma: float, rng: np.random.Generator) -> None:
        data = self.data = log.thinned(_MOST_STEPS)
        self._worst = return_bounds(log, gamma)[0]
        self.inputs = inputs = screened_inputs(log)
        self._going = ~data.terminated
        self._moving = moving = np.intersect1d(moving_columns(data), inputs.column[1:])
        self._before = data.observations[:][data.state]
        self._changes = (data.observations[:][data.next_state] - self._before)[:, moving]
        self._jitter = np.zeros(self._before.shape)
        self._jitter[:, moving] = rng.normal(0, _JITTER, self._changes.shape) * _deviation(
            self._before[:, moving]
        )
        room = min(_MOST_TERMS, len(data) / len(data.schema.actions) / _STEPS_A_TERM)
        degrees = [1, *(d for d in range(2, 6) if math.comb(inputs.width - 1 + d, d) <= room)]
        held_out = data.folds(4, rng) == 0
        forms = list(itertools.product(degrees, _POOLINGS))
        errors = np.array([self._error(*form, held_out) for form in forms])
        self._set_form(*forms[int(np.argmax(errors <= 1.03 * errors.min() + 2e-4))])
        self._end_features = polynomial(inputs, min(2, degrees[-1]))
        self._jitter *= self._lies_on_a_surface()
        self._usual = self._going.copy()
        # Where nearly every step is predicted closely, what is left is not chance but the model's
        # own error. The few far misses, such as a collision, are then kept out of the fit.
        for _ in range(3):
            misses = np.abs(self._residuals(self._usual)) / _deviation(self._changes[self._going])
            typical = np.quantile(misses[self._going], 0.8, axis=0)
            self._usual = self._going & (misses <= np.maximum(8 * typical, _CLOSE)).all(axis=1)
        self._noisy = typical > _CLOSE
        if self._noisy.all() or self._lone_misses() > _LONE * self._going.sum():
            self._usual, self._noisy = self._going, np.ones(len(moving), bool)

    def _lies_on_a_surface(self) -> bool:
        """Say whether the columns keep to an equation more closely than jitter would leave them.

        Elsewhere jitter would only damp the model, and make a slowly growing swing look stable.
        """
        terms = self._end_features.rows(self._before).dense()
        return bool(np.linalg.eigvalsh(terms.T @ terms / len(terms))[0] < (_JITTER / 2) ** 2)

    def _lone_misses(self) -> int:
        """Count far misses whose nearest step is not one. Errors cluster, and chance does not."""
        missed = (~self._usual)[self._going]
        points = apply_layer(self.inputs, self._before[self._going])
        if not 0 < missed.mean() < 2 * _LONE:
            return int(missed.sum())
        return int((~missed[KDTree(points).query(points[missed], 2)[1]]).any(axis=1).sum())

    @property
    def is_random(self) -> bool:
        """Whether chance plays a part, so that a value takes many episodes to measure."""
        return bool(self._noisy.mean() >= 0.5)

    @cached_property
    def is_exact(self) -> bool:
        """Whether nearly every step's change, reward and ending is predicted closely."""
        if self.is_random or not len(self._moving):
            return False
        data, model, going = self.data, self.dynamics(), self._going
        along, last = self._predict(model.motion[:, -2:]).T
        misses = np.abs(np.where(going, along, last) - data.rewards)
        for steps in (going, ~going):
            if steps.any() and np.quantile(misses[steps], 0.8) > _CLOSE * data.rewards.std() + 1e-9:
                return False
        return self._ends_exactly

    def dynamics(self, weights: Array | None = None) -> LearnedDynamics:
        """Return the model, with steps counted `weights` times. To leave the log is the worst."""
        data, moving, going = self.data, self._moving, self._going
        weights = np.ones(len(data)) if weights is None else weights
        # Steps from jittered starts lead to the same ends, which teaches the model to return to
        # the surface that the data lies on (as a sine and its cosine do) and not to drift off it.
        shifts = (self._jitter, -self._jitter)
        terms = np.vstack([self._features.rows(self._before + shift).dense() for shift in shifts])
        changes = np.vstack([self._changes - shift[:, moving] for shift in shifts])
        motion = self._regress(terms, changes, np.tile(weights * self._usual / 2, 2))
        rewards = [
            self._regress(self._terms, data.rewards[:, None], weights * rows)
            for rows in (going, ~going)
        ]
        predicted = self._before.copy()
        predicted[:, moving] += self._predict(motion)
        seen = self._before[:, moving]
        box = np.array([seen.min(axis=0), seen.max(axis=0)])
        # Where steps pile up at an edge that the model overshoots, there is an unmodelled wall.
        missed = predicted[going & ~self._usual][:, moving]
        walls = np.array([(missed < box[0]).any(axis=0), (missed > box[1]).any(axis=0)])
        walls &= (seen == box[:, None]).sum(axis=1) > 1
        paid = (data.rewards[rows] if rows.any() else data.rewards for rows in (going, ~going))
        return LearnedDynamics(
            chained(self._features.inputs, self._features.expansion),
            chained(self._end_features.inputs, self._end_features.expansion),
            moving,
            np.concatenate([motion, *rewards], axis=1),
            self._log_odds(self._end_features.rows(predicted).dense(), weights),
            np.ascontiguousarray((self._changes - self._predict(motion))[going] * self._noisy),
            box + np.outer([-_MARGIN, _MARGIN], box[1] - box[0]) * ~walls,
            np.array([(each.min(), each.max()) for each in paid]),
            self._before[data.first_steps],
            self._worst,
            np.empty(self._features.k),
            np.empty(self._end_features.k),
        )

    def _set_form(self, degree: int, pooling: float) -> None:
        self._features = polynomial(self.inputs, degree)
        self._pooling = pooling
        self._terms = self._features.rows(self._before).dense()

    def _residuals(self, fitted_on: Array) -> Array:
        return self._changes - self._predict(self._regress(self._terms, self._changes, fitted_on))

    def _error(self, degree: int, pooling: float, held_out: Array) -> float:
        self._set_form(degree, pooling)
        outcomes = np.column_stack([self._changes, self.data.rewards])
        going = self._going
        errors = outcomes - self._predict(self._regress(self._terms, outcomes, going & ~held_out))
        return float(
            (np.abs(errors[going & held_out]) / _deviation(outcomes[going])).sum() / held_out.sum()
        )

    def _regress(self, terms: Array, values: Array, weights: Array) -> Array:
        """Return (actions, outcomes, terms) weights: a part that actions share, and their own."""
        actions, k = len(self.data.schema.actions), terms.shape[1]
        if not (used := weights > 0).any():
            return np.zeros((actions, values.shape[1], k))
        mean = np.average(values[used], 0, weights[used])
        taken = np.resize(self.data.actions, len(terms))
        grams = np.empty((actions, k, k))
        sums = np.empty((actions, k, values.shape[1]))
        for action in range(actions):
            rows = used & (taken == action)
            weighted = terms[rows].T * weights[rows]
            grams[action] = weighted @ terms[rows]
            sums[action] = weighted @ (values[rows] - mean)
        # The fewer the steps, the nearer the fit stays to the mean.
        ridge = np.r_[1e-3, np.full(k - 1, actions * k / (weights.sum() + 1))]
        own = np.diag(np.where(np.arange(k) < self.inputs.width, ridge, ridge + self._pooling))
        fitted = pooled_ridge(grams + own, own, np.diag(ridge))(sums)
        fitted[:, 0] += mean
        return np.ascontiguousarray(fitted.transpose(0, 2, 1))

    def _predict(self, fitted: Array) -> Array:
        every = self._terms @ fitted.reshape(-1, fitted.shape[2]).T
        return every.reshape(len(every), *fitted.shape[:2])[
            np.arange(len(every)), self.data.actions
        ]

    def _log_odds(self, terms: Array, weights: Array) -> Array:
        """Return (actions, terms) log odds of ending: shared, but for the linear terms."""
        from sklearn.linear_model import LogisticRegression  # a second's import, so only here

        data = self.data
        linear = self.inputs.width
        actions = len(self.data.schema.actions)
        self._ends_exactly = True
        if not (data.terminated * weights).any():
            return np.tile(np.eye(terms.shape[1])[0] * -50, (actions, 1))
        own = np.eye(actions)[data.actions][:, :, None] * terms[:, None, :linear]
        design = np.hstack([terms, own.reshape(len(terms), -1)])
        ridge = np.r_[1e-4, np.full(terms.shape[1] - 1, 0.01), np.ones(actions * linear)]
        # Dividing a term by the root of its ridge makes the library's one penalty that ridge.
        logistic = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        found = logistic.fit(design / ridge**0.5, data.terminated, weights).coef_[0] / ridge**0.5
        odds = np.tile(found[: terms.shape[1]], (actions, 1))
        odds[:, :linear] += found[terms.shape[1] :].reshape(actions, linear)
        # If a boundary parts the ends from the other steps, ending is no matter of chance.
        mistakes = weights @ ((design @ found > 0) != data.terminated)
        self._ends_exactly = bool(mistakes < 0.25 * weights @ data.terminated)
        return odds * (20 if self._ends_exactly else 1)


def _deviation(values: Array) -> Array:
    unit = np.abs(values).max(axis=0) + 1e-300
    return ((values / unit).std(axis=0) + 1e-9) * unit


def exact_model(data: Transitions, gamma: float, rng: np.random.Generator) -> ModelFit | None:
    """Return a model of the log if chance plays no part in it, as in much of classic control."""
    fit = ModelFit(data, gamma, rng) if can_model(data) else None
    return fit if fit and fit.is_exact else None
