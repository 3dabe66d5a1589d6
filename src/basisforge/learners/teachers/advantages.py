"""Learning from a log whose dynamics are random: policy iteration by the R-learner.

Each round regresses the adjusted returns on bases of growing size, and keeps the smallest that
predicts held-out episodes about as well as any.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from basisforge.estimation.advantage import adjusted, centred_returns
from basisforge.estimation.double_rl import DoubleRL, Fitted
from basisforge.estimation.nuisances.folds import FOLDS
from basisforge.estimation.nuisances.models import MOST_STEPS, Nuisances
from basisforge.features.bases import table_inputs
from basisforge.features.layers import Inputs
from basisforge.features.maps import learned_numbers
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time, seconds_left
from basisforge.foundation.hdf5 import Group
from basisforge.foundation.selection import simplest
from basisforge.learners.scorers.safety import Safety, safest
from basisforge.learners.teachers.advantage_bases import Basis, advantage_bases
from basisforge.policy.greedy import best_actions
from basisforge.policy.linear import LinearPolicy
from basisforge.solvers.recipes import Design
from basisforge.solvers.regression import regression
from basisforge.solvers.training import Training

_ROUNDS = 4
_MOST_COMPARED = 30_000  # steps, on which bases are cross-validated
_SETTLED = 0.02  # of the decisions


class HeldOut(NamedTuple):
    """What a policy's basis gives at some steps, out of fold."""

    steps: Array
    choices: Array


class Bases(NamedTuple):
    """Every basis that was compared, the constant first."""

    advantages: Array  # a row for each, of the logged actions at the held-out steps
    policy: Callable[[int], LinearPolicy]


class Improvement(NamedTuple):
    policy: LinearPolicy  # with the bases that were `tried` among its diagnostics
    held_out: HeldOut
    problem: Training  # the adjusted one that it solves
    estimator: DoubleRL
    bases: Bases | None = None  # for a log of one step


def improve(whole: Training, rng: np.random.Generator) -> Improvement:
    """Improve on the log, and then on that policy, for as long as the estimated value rises."""
    data = whole.recorded.thinned(MOST_STEPS)
    estimator = DoubleRL(nuisances := Nuisances(data, whole.gamma, rng))
    inputs, chained = table_inputs(data), nuisances.is_chained

    def problem_of(returns: Array) -> Training:
        return adjusted(nuisances, returns, whole.support, data.min_episodes)

    def candidates(returns: Array) -> Iterator[Improvement]:
        problem = problem_of(returns)
        for policy, held_out, bases in _regressions(problem, inputs, nuisances, rng):
            # Over several steps the policy is vetted as a whole, and a mix of bases would not be.
            yield Improvement(policy, held_out, problem, estimator, None if chained else bases)

    former, before, earlier = estimator.logging, np.full(len(data.observations), -1), None
    kept: list[Improvement] = []
    for _ in in_time(range(_ROUNDS)):
        found = candidates(returns := centred_returns(nuisances, former.values))
        first = next(found)
        if not chained or seconds_left() < 0:
            return (*kept, first)[0]
        if np.mean((before != nuisances.choices(first.policy))[data.state]) < _SETTLED:
            return _safest_of([first, *kept], former, estimator)[0]
        best, safe = _safest_of(itertools.chain([first], kept, found), former, estimator)
        if safe.gain.low <= 0:
            if earlier is None:
                return best
            # Two rounds that cannot be told apart are averaged, as in POLITEX (Abbasi-Yadkori and
            # others, 2019), which halves their noise.
            found = candidates((returns + earlier) / 2)
            return _safest_of([next(found), *kept], former, estimator)[0]
        former, before, earlier, kept = safe.fitted, nuisances.choices(best.policy), returns, [best]
    return best


def _safest_of(
    found: Iterable[Improvement], former: Fitted, estimator: DoubleRL
) -> tuple[Improvement, Safety]:
    """Return the first policy, unless it drifts to where the log has few steps like its own."""

    def is_steady(each: Improvement, own: Safety) -> bool:
        # Where a constant predicts held-out steps as well as any, the other bases are only noise.
        value, low, _ = own.gain
        return each.policy.method == "constant" or low - own.bound <= max(value - low, value / 4)

    return safest(((each, Safety.of(each.policy, former, estimator)) for each in found), is_steady)


def _regressions(
    problem: Training, inputs: Inputs, nuisances: Nuisances, rng: np.random.Generator
) -> Iterator[tuple[LinearPolicy, HeldOut, Bases]]:
    """Yield the simplest policy within a standard error of the best, and then the rest by loss."""
    designs = advantage_bases(problem, inputs, rng)
    bases = list({id(design): basis for basis, design in reversed(designs.items())}.values())
    bases.sort(key=list(designs).index)
    kept = problem.transitions.thinning(_MOST_COMPARED)
    advantages, chosen = _cross_validated(problem, inputs, nuisances, bases, kept, rng)
    losses = _r_losses(problem, kept, advantages)
    data = problem.transitions
    gains = (chosen == data.actions[kept]) * (data.rewards / nuisances.probabilities)[kept]
    scores = gains.mean(axis=1) * len(nuisances.data) / nuisances.data.episodes
    every = Bases(advantages, cache(lambda place: _regressed(problem, designs[bases[place]])))
    first = simplest(-losses)
    for place in dict.fromkeys([first, *losses.mean(axis=1).argsort(kind="stable")]):
        tried = [
            {
                "method": basis.kind,
                "features": designs[basis].features.learned,
                "size": designs[basis].features.k * len(data.schema.actions)
                + learned_numbers(designs[basis].features),
                "score": float(score),
                "chosen": basis == bases[place],
            }
            for basis, score in zip(bases, scores, strict=True)
        ]
        policy = every.policy(place)
        policy = policy.with_record(method=bases[place].kind, diagnostics=Group(tried=tried))
        held_out = HeldOut(np.flatnonzero(kept), chosen[place])
        yield policy, held_out, every


def _cross_validated(
    problem: Training,
    inputs: Inputs,
    nuisances: Nuisances,
    bases: list[Basis],
    kept: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return each basis's advantage at each kept step, and its choice there, both out of fold."""
    data = problem.transitions
    steps = np.flatnonzero(kept)
    folds, seen = nuisances.folds[data.state], data.observations[data.state[steps]]
    allowed, taken = problem.allowed[data.state[steps]], data.actions[steps]
    differences = np.zeros((len(bases), len(steps)))
    chosen = np.tile(allowed.argmax(axis=1), (len(bases), 1))
    for fold in range(FOLDS):
        fitting, rows = kept & (folds != fold), folds[steps] == fold
        if not (fitting.any() and rows.any()):
            continue
        # Columns and cuts are picked anew in each fold, or they would flatter their basis.
        designs = advantage_bases(part := problem.select(fitting), inputs, rng)
        checked, open_to = seen[rows], allowed[rows]
        shares = open_to / open_to.sum(axis=1, keepdims=True)
        for place, basis in enumerate(bases):
            if basis in designs:
                values = _regressed(part, designs[basis]).values(checked)
                # What the actions share is no part of the choice, so only differences are tested.
                shared = np.einsum("ij,ij->i", values, shares)
                differences[place, rows] = values[np.arange(len(values)), taken[rows]] - shared
                chosen[place, rows] = best_actions(values, open_to, 0.0)
    return differences, chosen


def _r_losses(problem: Training, steps: Array, advantages: Array) -> Array:
    """Return the R-learner's loss at some steps, for predicted advantages of their actions."""
    returns = problem.transitions.rewards
    unit = np.abs(returns).max() or 1
    return problem.steps.counts[steps] * (advantages / unit - returns[steps] / unit) ** 2


def _regressed(problem: Training, design: Design) -> LinearPolicy:
    (batch,) = problem.batches(design.features)
    regress = regression(design.recipe(problem).problem([batch], design.features.k))
    weights = regress(batch.project(batch.steps.rewards)[:, :, None])[:, :, 0]
    return problem.policy(design.features, np.ascontiguousarray(weights))
