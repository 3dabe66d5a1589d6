"""Fitted Q iteration on a menu of bases, of which a scorer picks the smallest that will do."""

from collections.abc import Iterator

import numpy as np

from basisforge.features.bases import table_inputs
from basisforge.features.dense import DenseFeatures
from basisforge.features.screening import screened_inputs
from basisforge.foundation.clock import in_time, time_for
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.progress import progress
from basisforge.learners.base import Learner
from basisforge.learners.scorers.choice import choose
from basisforge.learners.scorers.comparison import Comparison
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.designs import pooled, quadratic_design, radial_design, table_design
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training


def best_basis(comparison: Comparison, rng: np.random.Generator) -> LinearPolicy:
    """Return the chosen policy, with those that were `tried` among its diagnostics."""
    training, scorers, solve = comparison.training, comparison.scorers, Learner().solve
    designs = [(method, design) for method, design in _designs(training, rng) if design]
    with time_for("candidates"):
        solved = [
            (solve(training, design).with_record(method=method), design)
            for method, design in in_time(progress(designs, "trying bases"))
        ]
    solved.sort(key=lambda each: each[0].size)
    best, design = solved[choose([policy for policy, _ in solved], scorers)]
    tried = [
        {
            "method": policy.method,
            "features": policy.features.learned,
            "size": policy.size,
            "score": float(scorers.screening(policy).mean()),
            "chosen": policy is best,
        }
        for policy, _ in solved
    ]
    chosen = best if training is comparison.whole else solve(comparison.whole, design)
    report = Group(chosen.diagnostics, estimator=comparison.estimator, tried=tried)
    return chosen.with_record(method=best.method, diagnostics=report)


def _designs(training: Training, rng: np.random.Generator) -> Iterator[tuple[str, Design | None]]:
    inputs, every = screened_inputs(training.transitions), table_inputs(training.transitions)
    yield from (("table", table_design(training, ridge)) for ridge in (2, 10, 40))
    for columns in [inputs] if inputs.width == every.width else [inputs, every]:
        yield "linear", pooled(DenseFeatures(columns), 10)
        yield from (("quadratic", quadratic_design(columns, ridge)) for ridge in (1, 30))
    for width, ridge in ((0.3, 0.03), (0.6, 0.1), (1, 0.1), (0.7, 10)):
        yield "rbf", radial_design(training, inputs, width, ridge, rng)
