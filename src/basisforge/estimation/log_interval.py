"""What a log says about the value of a policy that it did not help to choose."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import stdtrit

from basisforge.domains.chance import episode_seeds
from basisforge.estimation.behaviour import estimate_support, unsupported_share
from basisforge.estimation.fitted_value import FittedValue, full_horizon
from basisforge.estimation.holdout import LEAST_EPISODES
from basisforge.estimation.logged_value import logged_interval
from basisforge.estimation.model_fitting import ModelFit, can_model, model_rollouts
from basisforge.estimation.off_policy import Logged
from basisforge.estimation.stitching import Stitching
from basisforge.estimation.verdict import Verdict, compare, too_few_episodes
from basisforge.features.screening import screened_inputs
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import Interval, mean_interval
from basisforge.foundation.seeds import stream
from basisforge.policy.protocol import Policy
from basisforge.solvers.problem import return_bounds
from basisforge.solvers.training import Training
from basisforge.transitions.data import Transitions

ASSUMPTION = (
    "The columns hold everything that the logged decisions and their outcomes depended on. If "
    "something unrecorded swayed both, no estimate from the log can be trusted."
)
_RESAMPLES, _MOST_STEPS, _TRUSTED_SAMPLE = 8, 100_000, 50
_SIMULATED_STEPS, _MOST_EPISODES = 250_000, 2_000
# The share of its disagreement that an estimator adds to the interval when its own check fails.
_DOUBTED = 0.25


def log_verdict(
    policy: Policy, held_out: Transitions, whole: Transitions, gamma: float, seed: int
) -> Verdict:
    """Compare a policy with the log's own, on episodes that took no part in choosing it.

    `whole` is the log that they come from. It only sharpens what is known of the log's own policy.
    """
    rng = stream(seed, "verdict")
    data = held_out.thinned(_MOST_STEPS)
    whole = whole.thinned(4 * _MOST_STEPS)
    if data.episodes < LEAST_EPISODES:
        return too_few_episodes()
    habits = estimate_support(whole, rng)
    logged = Logged(Training(data, gamma), habits, rng)
    own = logged_interval(whole, gamma, rng)
    assert own is not None
    sample_size = logged.weights(policy).sample_size
    (value, low, high), estimators = _combined(policy, logged, sample_size, whole, own.value, rng)
    # Where the policy does what the log almost never did, anything could follow.
    thin = unsupported_share(policy, habits, data, whole, gamma)
    worst, best = return_bounds(whole, gamma)
    estimate = Interval(value, low - thin * (low - worst), high + thin * (best - high))
    evidence = {
        "episodes": data.episodes,
        "estimators": estimators,
        "effective_sample_size": sample_size,
        "unsupported_share": thin,
        "probabilities": "estimated" if data.probabilities is None else "logged",
        "assumes": ASSUMPTION,
    }
    basis = f"{data.episodes:,} episodes that took no part in choosing it"
    return compare(estimate.clipped(worst, best), own, basis, evidence)


def _combined(
    policy: Policy,
    logged: Logged,
    sample_size: float,
    whole: Transitions,
    own: float,
    rng: np.random.Generator,
) -> tuple[Interval, dict[str, float]]:
    """Return the leading estimator's interval, widened by the others' gaps, and every estimate."""
    data = logged.data
    training = logged.fitted.training
    names = ("fitted_q", "doubly_robust", "importance")
    estimates = {name: float(getattr(logged, name)(policy).mean()) for name in names}
    trust, exact = {"fitted_q": 1.0, "doubly_robust": 1.0}, 0.0
    if sample_size >= _TRUSTED_SAMPLE and data.truncated.sum() <= 0.01 * data.episodes:
        trust["importance"] = 1.0
    if not data.schema.image:
        horizon = full_horizon(data, logged.gamma)
        values, exact = Stitching(data, logged.gamma, horizon, rng).rebuild(policy)
        estimates["stitching"] = float(values.mean())
        trust["stitching"] = max(_DOUBTED * exact, exact**8)
    if can_model(training):
        fit = ModelFit(training, screened_inputs(whole), rng)
        value, low, high = _from_model(fit, training, policy, rng)
        estimates["model"] = value
        if not fit.is_random:
            trust = {name: _DOUBTED * weight for name, weight in trust.items()}
    else:
        # A fit is confirmed by many episodes that follow the policy, or by a record of each of its
        # steps, provided that the rewards which matter are not a handful of lucky ones.
        unusual = np.count_nonzero(data.rewards != np.median(data.rewards)) or len(data)
        recorded = max(0.0, 3 * exact - 2) * min(1.0, unusual / _TRUSTED_SAMPLE)
        unverified = max(0.0, 1 - sample_size / _TRUSTED_SAMPLE) * (1 - recorded)
        fitted = _from_fitted_q(logged, policy, rng)
        value, low, high = _allowing_for_shrinkage(
            fitted, own, unverified, logged.extra_standard_error(policy)
        )
    gaps = [0.0, *(weight * (estimates[name] - value) for name, weight in trust.items())]
    below = np.hypot(value - low, min(gaps))
    above = np.hypot(high - value, max(gaps))
    return Interval(value, value - below, value + above), estimates


def _half_width(
    units: Array, estimate: Callable[[Array], float], rng: np.random.Generator
) -> float:
    """Return half of a 95% interval, from refits with a random weight for each step's unit."""
    values = [estimate(rng.exponential(size=units[-1] + 1)[units]) for _ in range(_RESAMPLES)]
    return float(stdtrit(min(_RESAMPLES - 1, units[-1]), 0.975) * np.std(values, ddof=1))


def _from_model(
    fit: ModelFit, training: Training, policy: Policy, rng: np.random.Generator
) -> Interval:
    """Return the value in a model that holds a state at the log's edge and goes on.

    The interval reaches half way to the value if every such episode ended as badly as it could.
    """
    episodes, dynamics = 40, fit.dynamics()
    if fit.is_random:
        # Many where they are short, and always enough that the log's own chance is the larger.
        pilot = model_rollouts(training, dynamics).run(policy, np.arange(episodes))
        affordable = _SIMULATED_STEPS / pilot.steps.mean()
        episodes = int(min(max(affordable, 4 * fit.data.episodes), _MOST_EPISODES))

    def value(dynamics: Any, seeds: Array) -> float:
        return float(model_rollouts(training, dynamics).run(policy, seeds).values.mean())

    def resampled(weights: Array) -> float:
        starts = fit.data.first_steps
        model = fit.dynamics(weights)._replace(outside=np.nan)
        drawn = rng.choice(len(starts), len(starts))
        return value(model._replace(starts=model.starts[drawn]), episode_seeds(rng, episodes))

    seeds = episode_seeds(rng, episodes)
    pessimistic = value(dynamics, seeds)
    clamped = value(dynamics._replace(outside=np.nan), seeds)
    # A model takes steps to be independent given their states, so its resamples are of steps.
    half = _half_width(np.arange(len(fit.data)), resampled, rng)
    return Interval(
        clamped, clamped - np.hypot(half, max(clamped - pessimistic, 0) / 2), clamped + half
    )


def _from_fitted_q(logged: Logged, policy: Policy, rng: np.random.Generator) -> Interval:
    data, fitted = logged.data, logged.fitted
    choices = fitted.choices(policy)
    terms = mean_interval(logged.doubly_robust(policy))

    def resampled(weights: Array) -> float:
        values = FittedValue(fitted.training, fitted.design, weights).start_values(choices)
        return float(np.average(values, weights=weights[data.first_steps]))

    half = max(_half_width(data.episode, resampled, rng), terms.high - terms.value)
    return Interval(terms.value, terms.value - half, terms.value + half)


def _allowing_for_shrinkage(
    estimate: Interval, logged: float, unverified: float, extra_standard_error: float
) -> Interval:
    """Widen a fitted value that few episodes can confirm, most of all away from the log's value.

    A regression pulls what it has seldom seen toward the average, and so understates a difference.
    """
    gain = estimate.value - logged
    far = unverified * max(3 * abs(gain), 2 * extra_standard_error)
    near = unverified * 0.15 * abs(gain)
    below, above = (near, far) if gain > 0 else (far, far)
    return Interval(estimate.value, estimate.low - below, estimate.high + above)
