"""Cards whose lines test sums of columns, each fitted by logistic regression.

A line tells its action from those of the later lines. Terms are then pruned one at a time, by the
loss that the Hessian predicts (Hassibi and Stork, 1993).
"""

import itertools
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from basisforge.features.lines import MOST_TERMS, Line, Test, size_of
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time
from basisforge.foundation.seeds import spaced
from basisforge.learners.cards.objective import CardObjective, Rules

_MOST_ACTIONS = 4  # the commonest, every order of which is tried
_MOST_FLAGS = 4  # columns of two values, each of which may open a card
_MOST_ROWS = 4_000
_RIDGE = 1e-5  # keeps the weights finite where a sum parts the actions perfectly
_NEWTON_STEPS = 8, 2  # from nothing, and after a term is pruned


class _Fit(NamedTuple):
    test: Test
    loss: float


def sum_cards(objective: CardObjective, max_size: int, by_value: bool) -> list[Rules]:
    """Return a card for each opening line, order of actions and size.

    With `by_value` a row counts by how much its choice matters, and else all count alike.
    """
    if not objective.cuts.numbers or max_size < 1:
        return []
    lists = (_Lists(objective, opening, by_value) for opening in in_time(_openings(objective)))
    return [rules for each in lists for rules in each.cards() if size_of(rules) <= max_size]


def _openings(objective: CardObjective) -> Iterator[Rules]:
    """Yield no line, and then each plain line that is best for an action or for a flag."""
    yield ()
    cuts, best = objective.cuts, objective.best_actions()
    if len(actions := _commonest(best)) > 2:
        yield from ((line,) for action in actions if (line := objective.best_cut(action)))
    flags = [axis for axis in cuts.columns if not cuts.is_labelled(axis) and len(cuts[axis]) == 1]
    for axis in flags[:_MOST_FLAGS]:
        test = Test(axis.column, ">=", (float(cuts[axis][0]),))
        if (rows := objective.situations.all_hold([test])).any():
            yield (Line((test,), _commonest(best[rows])[0]),)


def _commonest(actions: Array) -> list[int]:
    counts = np.bincount(actions)
    return np.argsort(-counts, kind="stable")[
        : min(_MOST_ACTIONS, np.count_nonzero(counts))
    ].tolist()


class _Lists:
    """The cards with one opening."""

    def __init__(self, objective: CardObjective, opening: Rules, by_value: bool) -> None:
        self._cuts, self._opening, self._by_value = objective.cuts, opening, by_value
        situations, self._columns = objective.situations, np.array(self._cuts.numbers)
        left = ~np.isnan(situations.seen[:, self._columns]).any(axis=1)
        for line in opening:
            left &= ~situations.decided_by(line)
        rows = np.flatnonzero(left)[spaced(left.sum(), _MOST_ROWS)] if left.any() else left
        self._seen = situations.seen[rows][:, self._columns]
        self._advantages, self._best = objective.by_action.T[rows], objective.best_actions()[rows]
        self._legal = situations.legal[rows]
        self._line = cache(self._pruned)

    def cards(self) -> Iterator[Rules]:
        opened = [line.action for line in self._opening]
        actions = _commonest(self._best[~np.isin(self._best, opened)])
        for count in range(2, len(actions) + 1):
            for order in itertools.permutations(actions, count):
                if order[-2] < order[-1]:  # the other way round, the last sum only changes its sign
                    yield from self._sizes(order)

    def _sizes(self, order: tuple[int, ...]) -> Iterator[Rules]:
        """Yield the full card, and each with a term fewer, from the line that loses least."""
        lines = [
            list(self._line(frozenset(order[:place]), action, frozenset(order[place + 1 :])))
            for place, action in enumerate(order[:-1])
        ]
        while all(lines):
            own = (
                Line((fits[0].test,), action) for fits, action in zip(lines, order, strict=False)
            )
            yield (*self._opening, *own, Line((), order[-1]))
            min(lines, key=lambda fits: fits[1].loss - fits[0].loss if fits[1:] else np.inf).pop(0)

    def _pruned(self, earlier: frozenset[int], action: int, later: frozenset[int]) -> list[_Fit]:
        """Return a line's test with each number of terms, the most first."""
        leads = self._advantages[:, action] - self._advantages[:, list(later)].max(axis=1)
        rows = ~np.isin(self._best, list(earlier)) & (leads != 0) & self._legal[:, action]
        if len(set(wins := leads[rows] > 0)) < 2:
            return []
        weights = np.abs(leads) if self._by_value else 1.0 * (leads != 0)
        share, weights = weights[rows].sum() / weights.sum(), weights[rows] / weights[rows].sum()
        centre, scale = self._seen[rows].mean(axis=0), self._seen[rows].std(axis=0)
        kept, fits = np.flatnonzero(scale > 0), []
        inputs = np.column_stack(
            [np.ones(len(wins)), (self._seen[rows] - centre)[:, kept] / scale[kept]]
        )
        slopes, steps = np.zeros(len(kept) + 1), _NEWTON_STEPS[0]
        while len(kept):
            slopes, inverse, loss = _logistic(inputs, wins, weights, slopes, steps)
            if len(kept) <= MOST_TERMS and (times := slopes[1:] / scale[kept]).all():
                terms = tuple(zip(self._columns[kept].tolist(), times.tolist(), strict=True))
                test = self._cuts.written(terms, ">=", float(times @ centre[kept] - slopes[0]))
                fits.append(_Fit(test, share * loss))
            weakest = 1 + (slopes**2 / inverse.diagonal())[1:].argmin()
            slopes = slopes - slopes[weakest] / inverse[weakest, weakest] * inverse[weakest]
            slopes, inputs = np.delete(slopes, weakest), np.delete(inputs, weakest, axis=1)
            kept, steps = np.delete(kept, weakest - 1), _NEWTON_STEPS[len(kept) > MOST_TERMS + 1]
        return fits


def _logistic(
    inputs: Array, wins: Array, weights: Array, slopes: Array, steps: int
) -> tuple[Array, Array, float]:
    """Return the slopes after Newton's steps, the inverse Hessian, and the loss."""
    signs = np.where(wins, 1.0, -1.0)

    def loss(slopes: Array) -> float:
        fit = weights @ np.logaddexp(0, -signs * (inputs @ slopes))
        return float(fit + _RIDGE * slopes @ slopes / 2)

    if (least := loss(slopes)) > np.log(2):  # worse than knowing nothing
        slopes, least = 0 * slopes, np.log(2)
    for _ in range(steps):
        chances = expit(inputs @ slopes)
        hessian = (inputs.T * (weights * chances * (1 - chances))) @ inputs
        inverse = np.linalg.inv(hessian + _RIDGE * np.eye(len(slopes)))
        step = inverse @ (inputs.T @ (weights * (wins - chances)) - _RIDGE * slopes)
        while (after := loss(slopes + step)) > least + 1e-12:
            step /= 2
        slopes, least, gained = slopes + step, after, least - after
        if gained < 1e-3 * least:
            break
    return slopes, inverse, least
