"""What a log shows of each line of a card."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri, ndtri_exp

from basisforge.estimation.double_rl import DoubleRL
from basisforge.estimation.holdout import LEAST_EPISODES
from basisforge.estimation.overlap import LEAST_EFFECTIVE, UNTRIED, follows_a_rule, untried
from basisforge.estimation.verdict import LineEvidence
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import Interval, by_unit, robust_interval
from basisforge.policy.card import Card
from basisforge.policy.matching import matched
from basisforge.transitions.recoding import Recoding, label_places
from basisforge.transitions.schema import Schema

_TESTS_A_COLUMN = 200  # that a search tries: a hundred cuts, on either side


def line_evidence(
    card: Card, estimator: DoubleRL, unseen: Array, least: int
) -> Iterator[LineEvidence]:
    """A line's gain is the doubly robust advantage of its action, on the `unseen` episodes.

    Without any, the rows that chose the line are all there is. Its interval must then hold for
    every line that the search could have chosen, and a gain that does not clear it is unknown.
    `least` is the log's `min_episodes`.
    """
    nuisances, data = estimator.nuisances, estimator.nuisances.data
    places = label_places(card.schema.actions, data.schema.actions)
    seen = Recoding(data.schema, card.schema)(data.observations)
    deciding = card.deciding_lines(seen, data.allowed()[:, places] & (places >= 0))[data.state]
    choices = nuisances.choices(matched(card, data.schema))
    agreed = choices[data.state] == data.actions
    unknown = untried(nuisances, choices)[data.state] | follows_a_rule(nuisances)
    ratios = agreed / nuisances.probabilities - 1
    effects = (nuisances.expected_rewards(choices) - nuisances.mean_rewards)[data.state]
    scores = ratios * (nuisances.td_errors(estimator.logging.values) - effects)
    fresh = unseen.sum() >= LEAST_EPISODES
    judging = unseen[data.episode] | (not fresh)
    for line in range(len(card.lines)):
        own, gain = deciding == line, None
        rows, steps = int(own.sum()), own & judging
        enough = agreed[steps].sum() >= LEAST_EFFECTIVE and len(set(data.units[steps])) > 1
        if enough and unknown[steps].mean() <= UNTRIED:
            extra = estimator.extra_standard_error_of(ratios * steps / steps.sum())
            gain = robust_interval(by_unit(scores[steps], data.units[steps]), extra)
            gain = gain if fresh else _after_search(gain, card, line)
        most = np.bincount(data.actions[own], minlength=1).argmax()
        shared = len(np.unique(data.people[own & (data.actions == most)])) >= least
        usual = data.schema.actions[most] if shared else None
        yield LineEvidence(rows, rows / len(data), int(agreed[own].sum()), usual, gain)


def search_errors(schema: Schema, tests: int) -> float:
    """Return the standard errors that luck can give the best of all cards with so many tests.

    This is Bonferroni's bound, over each choice of a test and of an action.
    """
    tried = math.log(len(schema.actions)) + tests * math.log(_TESTS_A_COLUMN * schema.width or 1)
    return float(-ndtri_exp(math.log(0.025) - tried))


def _after_search(gain: Interval, card: Card, line: int) -> Interval | None:
    tests = sum(len(each.tests) for each in card.lines[: line + 1])
    more = (gain.high - gain.value) * (search_errors(card.schema, tests) / -ndtri(0.025) - 1)
    wide = gain.widened(more, more)
    return wide if wide.low > 0 or wide.high < 0 else None
