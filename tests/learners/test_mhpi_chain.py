"""The sampler, against the posterior enumerated on a small space."""

import itertools
import math
from collections import Counter
from random import Random

import numpy as np
import pytest

import basisforge
from basisforge.features.logical import make_condition, make_rule
from basisforge.features.primitives import operands, primitive_features
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.learners.mhpi.chain import Posterior, acceptance, metropolis_hastings
from basisforge.learners.mhpi.graph import Representation, headers
from basisforge.learners.mhpi.informed import error_suggestions
from basisforge.learners.mhpi.moves import ADD, MUTATE, REMOVE, RETUNE, Move, Proposal
from basisforge.solvers.recipes import Recipe
from basisforge.solvers.training import Training

PRIMITIVES = [make_condition(column, column, column) for column in range(3)]


def all_states(proposal):
    """Enumerate the sets of rules that are closed under operands, without using the moves."""
    graphs = level = {frozenset()}
    for _ in range(proposal.max_rules):
        level = {
            graph | {rule}
            for graph in level
            for rule in all_rules([*proposal.primitives, *graph])
            if rule.depth <= proposal.max_depth
        }
        graphs = graphs | level
    recipes = range(proposal.recipes)
    return sorted(Representation(tuple(sorted(g)), r) for g in graphs for r in recipes)


def all_rules(features):
    return [make_rule(op, *pair) for pair in itertools.combinations(features, 2) for op in (0, 1)]


def all_moves(proposal, state):
    kinds = 3 + (proposal.recipes > 1)
    rules = all_rules([*proposal.primitives, *state.graph])
    moves = {Move(ADD, rule): proposal.add_probability(state, rule) / kinds for rule in rules}
    assert sum(moves.values()) == pytest.approx(1 / kinds)
    for kind, options in ((REMOVE, headers(state.graph)), (MUTATE, state.graph)):
        moves |= {Move(kind, rule): 1 / kinds / len(options) for rule in options}
    if kinds == 4:
        moves |= {Move(RETUNE, None, r): 1 / 4 / proposal.recipes for r in range(proposal.recipes)}
    return moves


def enumerated_posterior(states, posterior):
    rate, weights = posterior.rate, []
    for state in states:
        terms = (rate**d * math.exp(-rate) / math.factorial(d) for d, *_ in state.graph)
        weights.append(math.prod(terms) * math.exp(posterior.eta * posterior.score(state)))
    return np.array(weights) / sum(weights)


def stationary_distribution(states, posterior, proposal):
    numbers = {state: i for i, state in enumerate(states)}
    flow = np.zeros((len(states),) * 2)
    for state in states:
        for move, chance in all_moves(proposal, state).items():
            if (after := proposal.apply(state, move)) is not None:
                chance *= acceptance(posterior, proposal, move, state, after)
                flow[numbers[after], numbers[state]] += chance
                flow[numbers[state], numbers[state]] -= chance
    flow[0] = 1
    return np.linalg.solve(flow, np.eye(len(states))[0])


def uniform_search():
    return Proposal(PRIMITIVES, 3, 3), Posterior(0.6, 2, lambda state: Random(repr(state)).random())


def informed_search():
    """Real scores and real suggestions, on a maze of four cells with two recipes."""
    maze = basisforge.make_simulator("maze", layout=["S.", ".G"], noise=0.3)
    sample = basisforge.collect(maze, steps=60, collector="random")
    primitives = primitive_features(sample, 10)
    training = Training(sample, 0.9)
    recipes = [Recipe(training, solver, 5, 0.1 * np.eye(6)) for solver in ("lspi", "fitted-q")]
    candidates = Candidates(training, primitives, recipes, lambda policy: policy.weights.ravel())
    nodes = operands(primitives, sample.schema, False)
    proposal = Proposal(nodes, 2, 2, 2, 0.6, error_suggestions(candidates, nodes))
    return proposal, Posterior(0.3, 5, lambda state: candidates[state].score)


@pytest.mark.parametrize("search", [uniform_search, informed_search])
def test_the_stationary_distribution_is_the_enumerated_posterior(search):
    proposal, posterior = search()
    states = all_states(proposal)
    stationary = stationary_distribution(states, posterior, proposal)
    assert len(states) > 300
    assert np.abs(stationary - enumerated_posterior(states, posterior)).sum() < 1e-10


@pytest.mark.parametrize("search", [uniform_search, informed_search])
def test_a_long_chain_visits_states_as_often_as_the_posterior_says(search):
    proposal, posterior = search()
    states, steps = all_states(proposal), 200_000
    chain = itertools.islice(
        metropolis_hastings(posterior, proposal, Random(1), Representation()), steps
    )
    visits = Counter(sample.state for sample in chain)
    expected = enumerated_posterior(states, posterior)
    shares = np.array([visits[state] for state in states]) / steps
    assert np.abs(shares - expected).sum() / 2 < 0.07
    sizes = [len(state.graph) for state in states]
    assert np.bincount(sizes, shares) == pytest.approx(np.bincount(sizes, expected), abs=0.02)
