"""Logistic regression, for the chance that an episode ends."""

import numpy as np
from scipy.special import expit

from basisforge.foundation.arrays import Array


def logistic_weights(design: Array, outcomes: Array, weights: Array, ridge: Array) -> Array:
    """Return penalised logistic regression's weights, by damped Newton steps."""
    found = np.zeros(len(ridge))
    for _ in range(30):
        chance = expit(design @ found)
        rows = (curvature := weights * chance * (1 - chance)) > 1e-7
        hessian = (design[rows].T * curvature[rows]) @ design[rows] + np.diag(ridge)
        gradient = (weights * (outcomes - chance)) @ design - ridge * found
        step = np.linalg.solve(hessian, gradient)
        found += step / max(1, 3 * np.sqrt(step @ gradient / len(design)))
        if step @ gradient < 1e-2:
            break
    return found
