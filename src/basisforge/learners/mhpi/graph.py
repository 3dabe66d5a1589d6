"""Representations: sets of AND/OR rules that are closed under their operands."""

import math
from typing import NamedTuple

from basisforge.features.logical import Node, make_rule

# Sorted, so that each set has one spelling and every rule follows its operands.
Graph = tuple[Node, ...]


class Representation(NamedTuple):
    """A state of the chain."""

    graph: Graph = ()
    recipe: int = 0  # which solver settings turn the graph into a policy


def log_prior(graph: Graph, rate: float) -> float:
    """Return the log of the Poisson prior on depth, less the primitives' constant share."""
    return sum(depth * math.log(rate) - rate - math.lgamma(depth + 1) for depth, *_ in graph)


def headers(graph: Graph) -> list[Node]:
    """Return the rules that no other rule uses."""
    used = {operand for rule in graph if rule[0] > 1 for operand in rule[2:]}
    return [rule for rule in graph if rule not in used]


def added(graph: Graph, rule: Node) -> Graph:
    return tuple(sorted((*graph, rule)))


def removed(graph: Graph, rule: Node) -> Graph:
    return tuple(other for other in graph if other != rule)


def mutated(graph: Graph, rule: Node) -> Graph | None:
    """Swap a rule's operator, there and in all that uses it. None if the result already exists."""
    depth, operator, left, right = rule
    new = {rule: (depth, 1 - operator, left, right)}
    if new[rule] in graph:
        return None

    def renewed(node: Node) -> Node:
        return new.get(node, node)

    for other in graph:
        if other[2] in new or other[3] in new:
            new[other] = make_rule(other[1], renewed(other[2]), renewed(other[3]))
    return tuple(sorted(map(renewed, graph)))
