"""What each action adds in each logged row, as far as held-out rows bear it out."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from basisforge.estimation.nuisances.folds import FOLDS
from basisforge.foundation.arrays import Array
from basisforge.learners.cards.exact_tree import TreeSearch
from basisforge.learners.teachers.advantages import Bases, Improvement

_LEVEL = 0.1  # the chance that noise passes for something that the best action depends on


def stacked_advantages(teaching: Improvement, bases: Bases, trees: TreeSearch) -> Array:
    """Mix the teacher's bases and an exact tree by R-stacking (Nie and Wager, 2021).

    If none of them predicts held-out rows better than the constant does, only that is returned. The
    test is that of the best linear predictor (Chernozhukov and others, 2018), by Bonferroni's rule.
    """
    data, steps = teaching.problem.transitions, teaching.held_out.steps
    seen = data.observations[data.state]
    constant = bases.policy(0).values(seen)
    tree, held_out_tree = _tree_advantages(teaching, constant, trees)
    roots = teaching.problem.steps.counts[steps] ** 0.5 / (np.abs(data.rewards).max() or 1)
    residuals = roots * (data.rewards[steps] - bases.advantages[0])
    further = roots * np.vstack([bases.advantages[1:] - bases.advantages[0], held_out_tree[steps]])
    terms = np.array([np.bincount(data.units[steps], each * residuals) for each in further])
    if (terms.sum(axis=1) <= -ndtri(_LEVEL / len(terms)) * np.linalg.norm(terms, axis=1)).all():
        return constant
    weights = nnls(further.T, residuals)[0]
    values = constant + weights[-1] * tree
    for place in np.flatnonzero(weights[:-1]).tolist():
        values += weights[place] * (bases.policy(place + 1).values(seen) - constant)
    return values


def _tree_advantages(
    teaching: Improvement, constant: Array, trees: TreeSearch
) -> tuple[Array, Array]:
    """Return what a tree adds to each action, and out of fold what it adds to the logged one."""
    data, nuisances = teaching.problem.transitions, teaching.estimator.nuisances
    taken = np.arange(len(data)), data.actions
    folds, allowed = nuisances.folds[data.state], teaching.problem.allowed[data.state]
    # These are the teacher's overlap weights, before they are divided by the action's chance.
    weights = teaching.problem.steps.counts * nuisances.probabilities
    scores, held_out = np.zeros(constant.shape), np.zeros(len(data))
    scores[taken] = data.rewards - constant[taken] + constant.mean(axis=1, where=allowed)
    scores /= (unit := np.abs(scores).max() or 1) * nuisances.probabilities[:, None]
    for fold in range(FOLDS):
        values = trees.regression(scores, weights * (folds != fold))
        held_out += (folds == fold) * (values[taken] - values.mean(axis=1, where=allowed))
    return unit * trees.regression(scores, weights), unit * held_out
