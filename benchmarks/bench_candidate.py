"""One uncached MHPI candidate at the paper's settings: features, five solves and five episodes."""

import numpy as np
from plain_numpy import finite_rollouts, lspi_weights, pendulum_rollouts
from timing import fastest

import basisforge
from basisforge.features.logical import OR, make_rule
from basisforge.features.primitives import operands, primitive_features
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.learners.mhpi.graph import Representation
from basisforge.learners.scorers.scorers import RolloutScorer
from basisforge.simulation.rollouts import Rollouts
from basisforge.solvers.recipes import Recipe
from basisforge.solvers.training import Training


def ratio(domain, seed):
    simulator = basisforge.make_simulator(domain)
    sample = basisforge.collect(simulator, seed=seed)
    primitives = primitive_features(sample)
    training = Training(sample, simulator.gamma)
    nodes = operands(primitives, sample.schema, False)
    state = Representation(tuple(make_rule(OR, nodes[i], nodes[-i]) for i in (3, 5, 7)))
    recipe = Recipe(training, "lspi", 5, 1e-3 * np.eye(primitives.k + 3))
    scorer = RolloutScorer(Rollouts(simulator, sample.schema), np.arange(1))
    candidates = Candidates(training, primitives, [recipe], scorer)
    features = primitives.with_rules(state.graph)
    run = (pendulum_rollouts if domain == "pendulum" else finite_rollouts)(simulator, features)

    def plain():
        for weights in lspi_weights(
            features.rows(sample.observations).dense(), sample, simulator.gamma
        ):
            run(weights)

    return fastest(plain) / fastest(lambda: candidates.evaluate(state), 30)


def measure():
    for domain in ("maze", "blocksworld", "pendulum"):
        yield (
            f"One MHPI candidate, {domain}",
            "NumPy",
            np.median([ratio(domain, s) for s in range(5)]),
        )
