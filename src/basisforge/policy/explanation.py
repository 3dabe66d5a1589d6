"""A policy in words: what each feature favours, and what decided one action."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from basisforge.features.logical import Formula, LogicalFeatures, make_condition
from basisforge.features.rows import weighted_sums
from basisforge.foundation.arrays import Array
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.matching import matched
from basisforge.policy.protocol import one_row
from basisforge.transitions.data import Transitions
from basisforge.transitions.recoding import Recoding, label_places
from basisforge.transitions.schema import Label


class Effect(NamedTuple):
    """What one binary feature does."""

    formula: str
    is_rule: bool  # discovered, not a primitive
    rows: int  # logged steps where it holds
    favours: Label | None  # of the policy's actions that were logged there, if there are two
    margin: float  # the value that it adds to that action over the next one


class Decision(NamedTuple):
    action: Label
    runner_up: Label | None  # None if no other action is both legal and supported
    reasons: list[tuple[str, float]]  # each feature's part in the lead, largest first

    def __str__(self) -> str:
        if self.runner_up is None:
            return "the only action that is legal and that the log supports here"
        leading = "; ".join(f"{name} ({part:+.3g})" for name, part in self.reasons[:3] if part > 0)
        return f"over {self.runner_up}: {leading}" if leading else f"tied with {self.runner_up}"


class LineDecision(Decision):
    """A card's, whose only reason is the line that decided."""

    @property
    def line(self) -> str:
        return self.reasons[0][0]

    def __str__(self) -> str:
        return self.line


def effects(policy: LearnedPolicy, transitions: Transitions) -> list[Effect]:
    """Say what each rule and condition of a policy favours.

    Only actions that the policy takes somewhere are compared. Neighbouring buckets that favour one
    action are given as one range.

    Args:
        policy: a policy of binary features. Any other has no effects.
        transitions: the log to count rows in.

    Returns:
        The discovered rules and then the primitives, each kind by how much it matters.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv", cuts={"creatinine": [1.6]})
        >>> found = basisforge.effects(basisforge.FixedBasis(gamma=0.9).fit(log), log)
        >>> {each.formula: each.favours for each in found}["creatinine < 1.6"]
        'high'
    """
    if not isinstance(features := policy.features, LogicalFeatures):
        return []
    data, schema = transitions, policy.schema
    places = label_places(data.schema.actions, schema.actions)
    taken = np.zeros((len(data.observations), len(schema.actions) + 1))  # last, the unknown ones
    taken[data.state, places[data.actions]] = 1
    seen = Recoding(data.schema, schema)(data.observations)
    counts = weighted_sums(features.rows(seen), taken[:, :-1])
    chosen = matched(policy, data.schema).choose(data.observations, data.legal)
    in_use = np.isin(range(len(counts)), places[chosen[data.state]])

    def effect(node: Formula, tried: Array, weights: Array) -> Effect:
        rivals = np.flatnonzero((tried > 0) & in_use)
        order, favours, margin = rivals[np.argsort(-weights[rivals], kind="stable")], None, 0.0
        if len(order) > 1:
            favours, margin = schema.actions[order[0]], float(weights[order[0]] - weights[order[1]])
        return Effect(
            features.formula(node, schema), node.depth > 0, int(tried.sum()), favours, margin
        )

    rules = enumerate(features.graph(), features.k - features.learned)
    found = [effect(rule, counts[:, place], policy.weights[:, place]) for place, rule in rules]
    rows = counts.sum(axis=0) + 1e-9
    for number, column in enumerate(schema.columns):
        if not (span := range(*features.first[number : number + 2])):
            continue
        # Every row has one of a column's features, so only their differences mean anything.
        weights = policy.weights - np.average(policy.weights[:, span], 1, rows[span])[:, None]
        ordered = features.buckets(number) if column.kind == "number" else range(0)
        keys = [weights[in_use, f].argmax() if f in ordered else -1 - f for f in span]
        for _, group in itertools.groupby(zip(keys, span, strict=True), lambda pair: pair[0]):
            run = [feature for _, feature in group]
            mean = np.average(weights[:, run], 1, rows[run])
            found.append(
                effect(make_condition(number, run[0], run[-1]), counts[:, run].sum(axis=1), mean)
            )
    return sorted(found, key=lambda each: (not each.is_rule, -each.rows * each.margin))


def explain(
    policy: LearnedPolicy, observation: Any, legal: Any = None, mask: Any = None
) -> Decision:
    """Say why a policy takes its action.

    Args:
        policy: a learned policy.
        observation, legal, mask: as for `Policy.act`.

    Returns:
        The `action`, the `runner_up`, and as `reasons` each feature's part in the lead.
        For a card, the `line` that decided.

    Example:
        >>> policy = basisforge.FixedBasis().fit(basisforge.read_transitions("data/clinic.csv"))
        >>> basisforge.explain(policy, {"ward": "icu", "fever": 39.4, "creatinine": 0.9}).action
        'high'
    """
    policy = policy.for_row(observation) if isinstance(policy, Card) else policy
    return decisions(policy, *one_row(policy, observation, legal, mask))[0]


def decisions(policy: LearnedPolicy, observations: Array, legal: Array | None) -> list[Decision]:
    if isinstance(policy, Card):
        texts = [f"line {number}: {text}" for number, text in enumerate(policy.rules, 1)]
        texts.append("no line's action is legal, so the first legal one is taken")
        chosen = policy.choose(observations, legal), policy.deciding_lines(observations, legal)
        return [
            LineDecision(policy.schema.actions[a], None, [(texts[i], 1.0)])
            for a, i in zip(*chosen, strict=True)
        ]
    assert isinstance(policy, LinearPolicy)
    names = policy.features.names(policy.schema)
    labels = policy.schema.actions
    found = []
    allowed = policy.allowed(observations, legal)
    values = policy.values(observations)
    for row, action in enumerate(policy.choose(observations, legal)):
        others = np.flatnonzero(allowed[row] & (np.arange(len(labels)) != action))
        if not len(others):
            found.append(Decision(labels[action], None, []))
            continue
        second = others[values[row, others].argmax()]
        terms = (
            policy.features.rows(observations[row : row + 1]).dense()[..., 0, :] * policy.weights
        )
        lead = terms[action] - terms[second]
        reasons = [(names[i], float(lead[i])) for i in np.argsort(-lead, kind="stable") if lead[i]]
        found.append(Decision(labels[action], labels[second], reasons))
    return found
