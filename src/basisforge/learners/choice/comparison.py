"""What compares a learner's candidates where there is only a log."""

from typing import NamedTuple

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.estimation.fitted_value import full_horizon
from basisforge.estimation.model_fitting import ModelFit, can_model, model_rollouts
from basisforge.estimation.off_policy import Logged
from basisforge.estimation.stitching import Stitching
from basisforge.features.screening import screened_inputs
from basisforge.foundation.errors import InputError
from basisforge.learners.choice.scorers import Scorer, Scorers
from basisforge.policy.support import Support
from basisforge.solvers.designs import table_design
from basisforge.solvers.training import Training

_FOLDS, _MOST_STEPS = 4, 50_000


class Comparison(NamedTuple):
    """The steps that candidates may learn from, and the scorers that compare them."""

    training: Training
    scorers: Scorers
    estimator: str


def comparison_from_log(
    training: Training, habits: Support, estimator: str, rng: np.random.Generator
) -> Comparison:
    """`auto` is a model of all the steps where one fits, and else held-out episodes."""
    training = training.sampled(_MOST_STEPS)
    if estimator in ("auto", "model") and can_model(training):
        return _by_model(training, rng)
    if estimator in ("auto", "model") and (table := table_design(training, 2)):
        logged = Logged(training, habits, rng, table)
        extra_standard_error = logged.spread / training.transitions.episodes**0.5 / 2
        return Comparison(
            training, Scorers.same(logged.fitted_q, lambda _: extra_standard_error), "table"
        )
    if estimator == "model":
        raise InputError("no model fits this log, whose states neither repeat nor move smoothly")
    return _on_held_out(
        training, habits, "doubly-robust" if estimator == "auto" else estimator, rng
    )


def _by_model(training: Training, rng: np.random.Generator) -> Comparison:
    fit = ModelFit(training, screened_inputs(training.transitions), rng)
    # A second model, fitted to a resample, does not share the first one's errors.
    first, second = fit.dynamics(), fit.dynamics(rng.exponential(size=len(fit.data)))
    models = [model_rollouts(training, each) for each in (first, second._replace(outside=np.nan))]

    def scorer(episodes: int) -> Scorer:
        runs = [(model, episode_seeds(rng, episodes)) for model in models]
        return lambda policy: np.concatenate([m.run(policy, seeds).values for m, seeds in runs])

    extra_standard_error = (
        fit.is_random * fit.data.returns(training.gamma).std() / fit.data.episodes**0.5
    )
    search, screening, validation = map(scorer, (30, 100, 500) if fit.is_random else (4, 10, 30))
    return Comparison(
        training, Scorers(search, screening, validation, lambda _: extra_standard_error), "model"
    )


def _on_held_out(
    training: Training, habits: Support, name: str, rng: np.random.Generator
) -> Comparison:
    data, gamma = training.transitions, training.gamma
    if (held_out := data.folds(_FOLDS, rng) == 0).all():
        raise InputError("one transition is too few to compare policies on")
    checking = Training(data.select(held_out), gamma)
    logged = Logged(checking, habits, rng)
    score: Scorer
    if name == "stitching":
        score = Stitching(checking.transitions, gamma, full_horizon(data, gamma), rng)
    else:
        score = getattr(logged, name.replace("-", "_"))
    fitting = Training(data.select(~held_out), gamma, training.support)
    return Comparison(fitting, Scorers.same(score, logged.extra_standard_error), name)
