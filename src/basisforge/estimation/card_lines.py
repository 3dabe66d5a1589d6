"""What a log shows of each line of a card."""

from collections.abc import Iterator

import numpy as np

from basisforge.estimation.double_rl import DoubleRL
from basisforge.estimation.overlap import LEAST_EFFECTIVE, UNTRIED, follows_a_rule, untried
from basisforge.estimation.verdict import LineEvidence
from basisforge.foundation.intervals import robust_interval
from basisforge.policy.card import Card
from basisforge.policy.matching import matched
from basisforge.transitions.recoding import Recoding, label_places


def line_evidence(card: Card, estimator: DoubleRL) -> Iterator[LineEvidence]:
    """A line's gain is the weighted mean of the log's TD errors where the log took its action."""
    logged, data = estimator.logged, estimator.logged.data
    places = label_places(card.schema.actions, data.schema.actions)
    seen = Recoding(data.schema, card.schema)(data.observations)
    deciding = card.deciding_lines(seen, data.allowed()[:, places] & (places >= 0))[data.state]
    choices = logged.choices(matched(card, data.schema))
    agreed = choices[data.state] == data.actions
    unknown = untried(logged, choices)[data.state] | follows_a_rule(logged)
    ratios = agreed / logged.probabilities - 1
    scores = ratios * logged.td_errors(estimator.behaviour.values)
    for line in range(len(card.lines)):
        own, gain = deciding == line, None
        rows, taken = int(own.sum()), int(agreed[own].sum())
        if taken >= LEAST_EFFECTIVE and unknown[own].mean() <= UNTRIED and data.unit_count > 1:
            terms = np.bincount(data.units, scores * own) * data.unit_count / rows
            gain = robust_interval(terms, estimator.unseen_event(ratios * own / rows))
        usual = data.schema.actions[np.bincount(data.actions[own]).argmax()] if rows else None
        yield LineEvidence(rows, rows / len(data), taken, usual, gain)
