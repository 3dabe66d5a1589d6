"""Whether a log can say anything: did it vary its actions, and did it try the policy's?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from basisforge.estimation.logged import LEAST_PROPENSITY, Logged
from basisforge.foundation.arrays import Array

UNTRIED = 0.02  # of a policy's decisions: more than this, and the log cannot say
LEAST_EFFECTIVE = 10  # steps, below which there is no interval
_RULE_ERROR = 0.02  # of held-out actions, below which the situation decides the action
_CONTROLS = 100  # steps
_FEW, _SURPRISING = 5, 7  # steps; and an expected count at which none has a chance of 0.1%


class Assessment(NamedTuple):
    """An estimate of one policy's value, with what it rests on."""

    terms: Array  # for each episode
    weights: Array  # how much each step counts
    unsupported: Array  # for each observation, the share of the value that nothing there can check
    below: float = 0.0  # how much lower the value could be for that share, where it is bounded
    above: float = 0.0

    @classmethod
    def of_parts(cls, parts: Sequence[tuple["Assessment", Array]]) -> "Assessment":
        """Join estimates that are each for their own flagged episodes."""
        total = sum(episodes.sum() for _, episodes in parts)
        scaled = (
            (terms * episodes, *(each * episodes.sum() / total for each in rest))
            for (terms, *rest), episodes in parts
        )
        return cls._make(map(sum, zip(*scaled, strict=True)))

    @property
    def effective_steps(self) -> float:
        """Kish's effective sample size."""
        return float(self.weights.sum() ** 2 / max(self.weights @ self.weights, 1e-300))


def follows_a_rule(logged: Logged) -> bool:
    """Say whether the log holds no experiment, since its situation decides each action."""
    data = logged.data
    free = data.allowed()[data.state].sum(axis=1) > 1
    if data.probabilities is not None:
        return bool((data.probabilities[free] > 1 - 1e-6).all())
    wrong = logged.propensities[data.state].argmax(axis=1) != data.actions
    # A small control group is still an experiment. Over many steps its rarity would compound.
    if data.longest == 1 and has_one_favourite(logged) and wrong[free].sum() >= _CONTROLS:
        return False
    return bool(wrong[free].sum() <= _RULE_ERROR * free.sum())


def has_one_favourite(logged: Logged) -> bool:
    """Say whether one action is the likeliest in all but a few of the log's situations."""
    favourites = np.bincount(logged.propensities[logged.data.state].argmax(axis=1))
    exceptions = len(logged.data) - np.bincount(logged.data.actions).max()
    return bool(len(logged.data) - favourites.max() <= exceptions / 4)


def untried(logged: Logged, choices: Array) -> Array:
    """Flag the observations like which the log all but never took these actions.

    The estimated propensities only rank them. What the log really did decides, through isotonic
    calibration: the lowest ranks are untried as far as under 1% of their steps, and few, agree.
    """
    data = logged.data
    chances = logged.propensities[np.arange(len(choices)), choices]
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
    if count * max(following.sum() / max(len(following), 1), 2 * least) > _SURPRISING:
        flags |= chances <= chances[data.state[order[count - 1]]]
    if data.probabilities is not None:
        flags[data.state[(data.probabilities > 1 - 1e-6) & ~agrees]] = True
    flags[data.state[agrees]] = False
    return flags & logged.in_play
