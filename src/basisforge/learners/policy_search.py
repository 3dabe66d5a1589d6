"""Tuning a linear policy's weights directly against a scorer, by the cross-entropy method."""

from dataclasses import replace

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Inputs
from basisforge.foundation.clock import in_time
from basisforge.learners.scorers.scorers import Scorer
from basisforge.policy.greedy import TIE
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.training import Training

_GENERATIONS, _POPULATION, _ELITE = 8, 24, 6
MOST_WEIGHTS = 40


def tuned_linear(
    training: Training,
    inputs: Inputs,
    teacher: LinearPolicy,
    scorer: Scorer,
    rng: np.random.Generator,
) -> LinearPolicy:
    """Start by imitating `teacher`. The weights found rank actions, and are not values."""
    features = DenseFeatures(inputs)
    seen = training.transitions.thinned(20_000).observations
    taught = np.eye(len(teacher.weights))[teacher.choose(seen)]
    mean = np.linalg.lstsq(features.rows(seen).dense(), taught - taught.mean())[0].T
    mean /= np.sqrt(np.mean(mean**2)) or 1
    spread = np.full(mean.shape, 0.7)

    def policy(weights: np.ndarray) -> LinearPolicy:
        return replace(training.policy(features, np.ascontiguousarray(weights)), tolerance=TIE)

    for _ in in_time(range(_GENERATIONS)):
        population = mean + spread * rng.normal(size=(_POPULATION, *mean.shape))
        scores = np.array([scorer(policy(weights)).mean() for weights in population])
        elite = population[np.argsort(-scores, kind="stable")[:_ELITE]]
        mean, spread = elite.mean(axis=0), (spread + elite.std(axis=0)) / 2
    return policy(mean)
