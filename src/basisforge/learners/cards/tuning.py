"""Tuning a card's numbers by random search on rollouts (Mania, Guy and Recht, 2018)."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from basisforge.domains.chance import episode_seeds
from basisforge.domains.meter import OutOfSteps
from basisforge.features.lines import Line, Test
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time
from basisforge.learners.cards.cuts import Axis, Cuts
from basisforge.learners.cards.objective import Rules

_DIRECTIONS = 4  # in a step, each tried both ways on an episode of its own
# These two are in standard deviations of what a test looks at, and were chosen on tuning seeds.
_NOISE = 0.08
_STEP = 0.06
_PATIENCE = 2  # steps in which no direction changes a return, after which none will
_MOST_STEPS = 300


class _Numbers:
    """A card's cuts and coefficients, as shifts that each move a test by one of its deviations."""

    def __init__(self, rules: Rules, cuts: Cuts, seen: Array) -> None:
        self._rules, self._cuts = rules, cuts
        self._centre, self._scale = np.nanmean(seen, axis=0), np.nanstd(seen, axis=0)
        tests = [test for line in rules for test in line.tests if cuts.is_tunable(test)]
        self._units = {test: float(np.nanstd(Axis.of(test).values(seen))) for test in tests}
        self.count = sum(len(test.terms) + 1 for test in self._units)

    def shifted(self, shifts: Array) -> Rules:
        left = shifts.tolist()

        def moved(test: Test) -> Test:
            cut, terms = test.values[0] + left.pop() * self._units[test], []
            for column, times in test.terms:
                more = left.pop() * self._units[test] / (self._scale[column] or np.inf)
                cut += more * self._centre[column]
                terms.append((column, float(times + more)))
            return self._cuts.written(tuple(terms) or test.summed, test.operator, float(cut))

        new = {test: moved(test) for test in self._units}
        return tuple(Line(tuple(new.get(t, t) for t in tests), a) for tests, a in self._rules)


def tuned(
    rules: Rules,
    cuts: Cuts,
    seen: Array,
    returns: Callable[[Rules, Array], float],
    rng: np.random.Generator,
) -> Rules:
    """Return the card at the mean of the later half of the steps, once `returns` runs out of any.

    `seen` are observations like the card's own, and `returns` runs a card on an episode's seed.
    """
    numbers, idle = _Numbers(rules, cuts, seen), 0
    path = [np.zeros(numbers.count)]
    with suppress(OutOfSteps):
        for _ in in_time(range(_MOST_STEPS * bool(numbers.count))):
            directions = rng.normal(size=(_DIRECTIONS, numbers.count))
            pairs = np.array(
                [
                    [
                        returns(numbers.shifted(path[-1] + sign * _NOISE * each), seed)
                        for sign in (1, -1)
                    ]
                    for each, seed in zip(
                        directions, episode_seeds(rng, _DIRECTIONS)[:, None], strict=True
                    )
                ]
            )
            leads = pairs[:, 0] - pairs[:, 1]
            if leads.any():
                path.append(path[-1] + _STEP * leads @ directions / _DIRECTIONS / pairs.std())
            elif (idle := idle + 1) >= _PATIENCE + len(path) - 1:
                break
    return numbers.shifted(np.mean(path[len(path) // 2 :], axis=0)) if path[1:] else rules
