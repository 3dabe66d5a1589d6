"""Fitting a stand-in simulator to a log."""

import itertools
import math
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from basisforge.domains.learned import LearnedDynamics
from basisforge.features.bases import polynomial
from basisforge.features.layers import MISSING, NUMBER, Inputs, apply_layer, chained
from basisforge.features.screening import screened_inputs
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.foundation.grouping import distinct_rows
from basisforge.foundation.seeds import stream
from basisforge.solvers.designs import suits_a_table
from basisforge.solvers.problem import return_bounds
from basisforge.solvers.regression import pooled_ridge
from basisforge.transitions.data import Transitions

_MOST_TERMS = 130  # of a polynomial
_STEPS_A_TERM = 6  # for each action
_LEAST_STEPS = 100
_MOST_STEPS = 20_000
_MOST_INPUTS = 60
_MARGIN = 0.25  # of a column's range, beyond which the model is not trusted
_JITTER = 0.01  # of a column's deviation
_POOLINGS = (100.0, 1.0)  # how firmly the actions share their higher terms
_LONE = 0.02  # of the steps, which may be glitches
_CLOSE = 0.15  # of a change's deviation
_RUN = 8  # steps, over which a sensor's noise cancels and that of the dynamics adds up


def moving_columns(data: Transitions) -> Array:
    ends = (data.observations[:][rows[~data.terminated]] for rows in (data.state, data.next_state))
    before, after = ends
    return np.flatnonzero(((before != after) & ~(np.isnan(before) & np.isnan(after))).any(axis=0))


def is_deterministic(log: Transitions) -> bool:
    """Say whether polynomials predict nearly all held-out changes, rewards and endings closely."""
    data = log.in_memory().thinned(_MOST_STEPS).followed()
    if data.schema.image or (~data.terminated).sum() < _LEAST_STEPS:
        return False
    moving, inputs = moving_columns(data), screened_inputs(data)
    moving = np.intersect1d(moving, linked := np.unique(inputs.column[1:]))
    numbers = len(moving) and all(data.schema.columns[i].kind == "number" for i in moving)
    # Where observations repeat, a table of counts is exact. The model knows of no masks.
    repeat = suits_a_table(len(distinct_rows(data.observations[:][:, linked])[0]), len(data))
    masked = np.mean(~data.allowed()[data.state].all(axis=1)) > _LONE
    if not numbers or repeat or masked or inputs.width > _MOST_INPUTS:
        return False
    if readable_steps(data, inputs, moving).mean() < 0.5:
        return False
    return ModelFit(data, 1.0, stream(0, "plan"), inputs).is_exact


def readable_steps(data: Transitions, inputs: Inputs, moving: Array) -> Array:
    """Flag the steps at neither end of which a moving number is blank, or an outlier."""
    own = (inputs.kind == NUMBER) & np.isin(inputs.column, moving)
    distances = np.abs(data.observations[:][:, inputs.column[own]] - inputs.centre[own])
    fine = (distances <= inputs.limit * inputs.scale[own]).all(axis=1)
    return fine[data.state] & (fine[data.next_state] | data.terminated)


class ModelFit:
    """Polynomials for each action's change and reward, and a logistic model of ending."""

    def __init__(
        self, log: Transitions, gamma: float, rng: np.random.Generator, inputs: Inputs | None = None
    ) -> None:
        data, inputs = log.thinned(_MOST_STEPS), inputs or screened_inputs(log)
        moving = np.intersect1d(moving_columns(data), inputs.column[inputs.kind == NUMBER])
        readable = readable_steps(data, inputs, moving)
        if not len(moving) or not (readable & ~data.terminated).any():
            raise InputError("no model fits this log, in which no number moves from step to step")
        self.data = data = data.only(readable)
        self.inputs = inputs = inputs.only(
            (inputs.kind != MISSING) | ~np.isin(inputs.column, moving)
        )
        self.moving, self._going = moving, ~data.terminated
        self._worst = return_bounds(log, gamma)[0]
        self._before = data.observations[:][data.state]
        self._changes = (data.observations[:][data.next_state] - self._before)[:, moving]
        self._jitter = np.zeros(self._before.shape)
        spread = _deviation(self._before[:, moving])
        self._jitter[:, moving] = spread * rng.normal(0, _JITTER, self._changes.shape)
        room = min(_MOST_TERMS, len(data) / len(data.schema.actions) / _STEPS_A_TERM)
        degrees = [1, *(d for d in range(2, 6) if math.comb(inputs.width - 1 + d, d) <= room)]
        held_out = data.folds(4, rng) == 0
        forms = list(itertools.product(degrees, _POOLINGS))
        errors = np.array([self._error(*form, held_out) for form in forms])
        self._set_form(*forms[int(np.argmax(errors <= 1.03 * errors.min() + 2e-4))])
        self._end_features = polynomial(inputs, min(2, degrees[-1]))
        self._jitter *= self._lies_on_a_surface()
        self._usual, checking = self._going.copy(), self._going & held_out
        checking = checking if checking.any() else self._going
        # Where nearly every step is predicted closely, what is left is not chance but the model's
        # own error. The few far misses, such as a collision, are then kept out of the fit.
        for _ in range(3):
            residuals = self._residuals(self._usual & ~held_out)
            misses = np.abs(residuals) / _deviation(self._changes[self._going])
            typical = np.quantile(misses[checking], 0.8, axis=0)
            self._usual = self._going & (misses <= np.maximum(8 * typical, _CLOSE)).all(axis=1)
        summed, changes = (_run_sums(each[checking]) for each in (residuals, self._changes))
        lasting = np.quantile(np.abs(summed), 0.8, axis=0) / _deviation(changes)
        self._noisy = np.minimum(typical, lasting) > _CLOSE
        if self._noisy.all() or self._lone_misses() > _LONE * self._going.sum():
            self._usual, self._noisy = self._going, np.ones(len(moving), bool)
        # Random dynamics take many episodes to measure a value.
        self.is_random = bool(self._noisy.mean() >= 0.5)
        # A sensor's error enters one change, and leaves with the next.
        pairs = np.flatnonzero(data.continued & self._usual & np.roll(self._usual, -1))
        variance = -np.sum(residuals[pairs] * residuals[pairs + 1], axis=0) / max(len(pairs), 1)
        self._errors = np.zeros(self._before.shape)
        self._errors[:, moving] = rng.normal(0, variance.clip(0) ** 0.5, self._changes.shape)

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

    @cached_property
    def is_exact(self) -> bool:
        """Whether nearly every step's change, reward and ending is predicted closely."""
        if self.is_random:
            return False
        data, model, going = self.data, self.dynamics(), self._going
        along, last = self._predict(model.motion[:, -2:]).T
        misses = np.abs(np.where(going, along, last) - data.rewards)
        # Where episodes end, a reward's level matters as its spread does.
        unit = np.hypot(data.rewards.std(), data.rewards.mean() * data.terminated.any())
        for steps in (going, ~going):
            if steps.any() and np.quantile(misses[steps], 0.8) > _CLOSE * unit + 1e-9:
                return False
        return self._ends_exactly

    def dynamics(self, weights: Array | None = None) -> LearnedDynamics:
        """Return the model, with steps counted `weights` times. To leave the log is the worst."""
        data, moving, going = self.data, self.moving, self._going
        weights = np.ones(len(data)) if weights is None else weights
        # Steps from jittered starts lead to the same ends, which teaches the model to return to
        # the surface that the data lies on (as a sine and its cosine do) and not to drift off it.
        # A sensor's errors would damp the model. Taking away what as many again would add undoes
        # that (simulation and extrapolation: Cook and Stefanski, 1994).
        shifts = self._jitter, -self._jitter, 0 * self._errors, self._errors, -self._errors
        shares = 0.5, 0.5, 1, -0.5, -0.5
        terms = np.vstack([self._features.rows(self._before + shift).dense() for shift in shifts])
        changes = np.vstack([self._changes - shift[:, moving] for shift in shifts])
        motion = self._regress(terms, changes, np.outer(shares, weights * self._usual).ravel())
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
        if not (used := weights != 0).any():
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
    unit = np.where(values.any(axis=0), np.abs(values).max(axis=0), 1)
    return ((values / unit).std(axis=0) + 1e-9) * unit


def _run_sums(values: Array) -> Array:
    return np.add.reduceat(values, np.arange(0, len(values), _RUN))
