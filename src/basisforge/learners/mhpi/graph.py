"""Representations: sets of AND/OR rules that are closed under their operands."""

import math
from typing import NamedTuple

from basisforge.features.logical import Formula, Rule, make_rule

# Sorted, so that each set has one spelling and every rule follows its operands.
Graph = tuple[Rule, ...]


class Representation(NamedTuple):
    """A state of the chain."""

    graph: Graph = ()
    recipe: int = 0  # which solver settings turn the graph into a policy


def log_prior(state: Representation, rate: float) -> float:
    """Return the log of the Poisson prior on depth, less the primitives' constant share."""
    return sum(r.depth * math.log(rate) - rate - math.lgamma(r.depth + 1) for r in state.graph)


def headers(graph: Graph) -> list[Rule]:
    """Return the rules that no other rule uses."""
    used = {operand for rule in graph if rule.depth > 1 for operand in rule.operands}
    return [rule for rule in graph if rule not in used]


def added(graph: Graph, rule: Rule) -> Graph:
    return tuple(sorted((*graph, rule)))


def removed(graph: Graph, rule: Rule) -> Graph:
    return tuple(other for other in graph if other != rule)


def mutated(graph: Graph, rule: Rule) -> Graph | None:
    """Swap a rule's operator, there and in all that uses it. None if the result already exists."""
    swapped = rule._replace(operator=1 - rule.operator)
    if swapped in graph:
        return None
    new: dict[Formula, Rule] = {rule: swapped}
    for other in graph:
        if other.left in new or other.right in new:
            left, right = (new.get(part, part) for part in other.operands)
            new[other] = make_rule(other.operator, left, right)
    return tuple(sorted(new.get(other, other) for other in graph))
