"""The smallest of MHPI's policy and those on fixed bases that scores about as well as any."""

from collections.abc import Iterator
from typing import NamedTuple

from basisforge.features.bases import table_inputs
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Inputs
from basisforge.features.screening import screened_inputs
from basisforge.foundation.clock import in_time, seconds_left, time_for
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.progress import progress
from basisforge.foundation.seeds import stream
from basisforge.learners.base import Learner
from basisforge.learners.encoder.encodings import Choice, Encodings
from basisforge.learners.encoder.learner import LinearEncoder
from basisforge.learners.mhpi.learner import MHPI
from basisforge.learners.mhpi.search import search
from basisforge.learners.policy_search import MOST_WEIGHTS, tuned_linear
from basisforge.learners.scorers.choice import choose
from basisforge.learners.scorers.comparison import Comparison
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.designs import pooled, quadratic_design, radial_design, table_design
from basisforge.solvers.recipes import Design
from basisforge.solvers.training import Training

_PROPOSALS = 20  # of MHPI, which is here only one of many candidates
_MOST_RULES = 10
_ENCODED = 25
_SOLVER = Learner()  # fitted Q iteration


class _Entry(NamedTuple):
    method: str
    policy: LinearPolicy
    design: Design | None = None  # None where no solver on fixed features made the policy


def best_basis(learner: Learner, comparison: Comparison) -> LinearPolicy:
    """Return the smallest policy that scores as well as any, with those `tried` as diagnostics."""
    training, scorers = comparison.training, comparison.scorers
    rules = MHPI(
        gamma=learner.gamma,
        seed=learner.seed,
        proposals=_PROPOSALS,
        chains=1,
        max_rules=_MOST_RULES,
        finalists=6,
    )
    with time_for("warm start"):
        entries = [_Entry("mhpi", search(rules, comparison))]
    inputs = screened_inputs(training.transitions)
    with time_for("candidates"):
        designs = progress(list(_designs(learner, training, inputs)), "trying bases")
        entries += [_Entry(kind, _SOLVER.solve(training, d), d) for kind, d in in_time(designs)]
    small = inputs.width * len(training.schema.actions) <= MOST_WEIGHTS
    if small and comparison.rollouts and not comparison.simulated and seconds_left() > 0:
        start = max((each.policy for each in entries), key=lambda each: scorers.search(each).mean())
        rng = stream(learner.seed, "tuning")
        with time_for("candidates"):
            tuned = tuned_linear(training, inputs, start, scorers.search, rng)
        entries.append(_Entry("linear", tuned))
    entries.sort(key=lambda entry: entry.policy.size)
    best = entries[choose([entry.policy for entry in entries], scorers)]
    chosen = best.policy
    if best.design and training is not comparison.whole:
        chosen = _SOLVER.solve(comparison.whole, best.design)
    tried = [
        {
            "method": entry.method,
            "features": entry.policy.features.learned,
            "size": entry.policy.size,
            "score": float(scorers.screening(entry.policy).mean()),
            "chosen": entry is best,
        }
        for entry in entries
    ]
    report = Group(chosen.diagnostics, estimator=comparison.estimator, tried=tried)
    return chosen.with_record(method=best.method, diagnostics=report)


def _designs(learner: Learner, training: Training, inputs: Inputs) -> Iterator[tuple[str, Design]]:
    data, rng = training.transitions, stream(learner.seed, "bases")
    every = table_inputs(data)
    designs = [("table", table_design(training, ridge)) for ridge in (2, 10, 40)]
    for columns in [inputs] if inputs.width == every.width else [inputs, every]:
        designs.append(("linear", pooled(DenseFeatures(columns), 10)))
        designs += [("quadratic", quadratic_design(columns, ridge)) for ridge in (1, 30)]
    for width, ridge in ((0.3, 0.03), (0.6, 0.1), (1, 0.1), (0.7, 10)):
        designs.append(("rbf", radial_design(training, inputs, width, ridge, rng)))
    encodings = Encodings(
        LinearEncoder(gamma=learner.gamma, seed=learner.seed, k=_ENCODED), data, None
    )
    designs.append(("encoder", encodings.design(Choice(product_ridge=10))))
    return ((method, design) for method, design in designs if design)
