"""Whether a log can say anything: did it vary its actions, and did it try the policy's?"""

import numpy as np
from scipy.optimize import isotonic_regression

from basisforge.estimation.nuisances.models import LEAST_PROPENSITY, Nuisances
from basisforge.foundation.arrays import Array

UNTRIED = 0.02  # of a policy's decisions: more than this, and the log cannot say
LEAST_EFFECTIVE = 10  # steps, below which there is no interval
_RULE_ERROR = 0.02  # of held-out actions, below which the situation decides the action
_CONTROLS = 100  # steps
_FEW, _SURPRISING = 5, 7  # steps; and an expected count at which none has a chance of 0.1%


def follows_a_rule(nuisances: Nuisances) -> bool:
    """Say whether the log holds no experiment, since its situation decides each action."""
    data = nuisances.data
    free = data.allowed()[data.state].sum(axis=1) > 1
    if data.probabilities is not None:
        return bool((data.probabilities[free] > 1 - 1e-6).all())
    wrong = nuisances.propensities[data.state].argmax(axis=1) != data.actions
    # A small control group is still an experiment. Over many steps its rarity would compound.
    if data.longest == 1 and has_one_favourite(nuisances) and wrong[free].sum() >= _CONTROLS:
        return False
    return bool(wrong[free].sum() <= _RULE_ERROR * free.sum())


def has_one_favourite(nuisances: Nuisances) -> bool:
    """Say whether one action is the likeliest in all but a few of the log's situations."""
    favourites = np.bincount(nuisances.propensities[nuisances.data.state].argmax(axis=1))
    exceptions = len(nuisances.data) - np.bincount(nuisances.data.actions).max()
    return bool(len(nuisances.data) - favourites.max() <= exceptions / 4)


def untried(nuisances: Nuisances, choices: Array) -> Array:
    """Flag the observations like which the log all but never took these actions.

    The estimated propensities only rank them. What the log really did decides, through isotonic
    calibration: the lowest ranks are untried as far as under 1% of their steps, and few, agree.
    """
    data = nuisances.data
    chances = nuisances.propensities[np.arange(len(choices)), choices]
    agrees = choices[data.state] == data.actions
    order = np.lexsort((~agrees, chances[data.state]))  # agreeing steps first keep ties together
    blocks = isotonic_regression(1.0 * agrees[order])
    rates, sizes = blocks.x[blocks.blocks[:-1]], np.diff(blocks.blocks)
    # Where the actions are rare throughout, as a control group's is, the bar falls with them.
    shares = np.bincount(data.actions, minlength=len(data.schema.actions)) / len(data)
    least = np.clip(shares[choices[data.state]].mean() / 4, LEAST_PROPENSITY / 10, LEAST_PROPENSITY)
    rare = np.minimum.accumulate((rates < least) & (rates * sizes < _FEW))
    flags = ~np.isin(choices, data.actions)
    # So many steps would hardly all disagree if they were like the next ones in rank.
    count = sizes[rare].sum()
    following = agrees[order[count : 2 * count]]
    draws = count if data.cluster is None else count * data.unit_count / len(data)
    if draws * max(following.sum() / max(len(following), 1), 2 * least) > _SURPRISING:
        flags |= chances <= chances[data.state[order[count - 1]]]
    if data.probabilities is not None:
        flags[data.state[(data.probabilities > 1 - 1e-6) & ~agrees]] = True
    flags[data.state[agrees]] = False
    return flags & nuisances.in_play
