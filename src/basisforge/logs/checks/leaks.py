"""Columns that were not known before the decision.

A policy cannot go by one, and an estimate that adjusts for one is biased. The data show only some
of them: a later measurement with a plain name can look just like a reason for the decision.
"""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from basisforge.foundation.arrays import Array
from basisforge.foundation.dependence import LEVEL, added_share, r_squared, ranks_of
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.names import name_key

_NUMBERS, _ROWS = 500_000, (1_000, 20_000)  # looked at, and the least and most rows for that
_FEW, _EXACT, _NEARLY = 20, 0.9999, 0.98
_PROBE = 100  # steps, which rule most pairs of columns out
_LATER = {"after", "post", "followup", "later", "final", "end"}
_EARLIER = {"before", "pre", "baseline", "initial", "start"}
_OUTCOME = re.compile(
    r"(is|was|has)?(cens(or(ed|ing)?)?|outcome|event|died|dead|death|survived|relapsed?|churn(ed)?"
    r"|converted|conversion|responded|response)"
)
_LAGGED = re.compile(r"(?i)prev|last|lag|ago|yesterday|-1")


def leaks(data: Transitions, among: Collection[str]) -> Iterator[str]:
    """Yield a sentence for each of these columns that seems to come after the decision."""
    if len(data) < _FEW or not among:
        return
    log = _Steps(data.thinned(int(np.clip(_NUMBERS / data.schema.width, *_ROWS))))
    places = [place for place, name in enumerate(log.names) if name in among]
    causes = {place: cause for place in places if (cause := log.cause(place))}
    # Where nothing else goes with the action, it was as good as drawn by lot.
    swayed = [place for place in places if place not in causes and log.goes_with_action(place)]
    if log.is_randomised:
        causes |= dict.fromkeys(swayed, "differs by action, though the actions were drawn by lot")
    elif not log.linked.any() and all(map(log.gates_reward, swayed)):
        causes |= dict.fromkeys(swayed, "differs by action, and no reward is paid without it")
    elif not log.linked.any():
        named = (place for place in swayed if _OUTCOME.fullmatch(name_key(log.names[place])))
        causes |= dict.fromkeys(named, "differs by action, and is named like an outcome")
    for place, cause in causes.items():
        name = log.names[place]
        yield (
            f'{name!r} {cause}. If it was not known before the decision, use `--ignore "{name}"`. '
            f'If it was, use `--trust "{name}"`.'
        )
    if causes and not log.linked.any() and (others := [p for p in swayed if p not in causes]):
        listed = ", ".join(repr(log.names[place]) for place in others[:_FEW])
        yield f"Check too that these came first, since they differ by action: {listed}."


class _Steps:
    def __init__(self, data: Transitions) -> None:
        self.data, self.names = data, [column.name for column in data.schema.columns]
        self.values = np.asfortranarray(data.observations[:][data.state])
        self.linked = data.continued & ~data.terminated
        self.actions = np.unique_inverse(data.actions)[1]
        self._ranks: dict[int, Array] = {}

    def ranks(self, place: int) -> Array:
        """Number a column's values in order, with a missing one last."""
        if place not in self._ranks:
            self._ranks[place] = ranks_of(self.values[:, place])
        return self._ranks[place]

    def cause(self, place: int) -> str | None:
        if not self.ranks(place).any():
            return None
        if self._recodes_action(place):
            return "recodes the action"
        if self._restates(place, self.data.rewards) and not self._follows_from_the_past(place):
            return "gives away the reward"
        if self.linked.any() and self._gives_away_the_end(place):
            return "gives away how the episode ends"
        if (other := self._measured_again(place)) is not None:
            return f"holds a later measurement of {self.names[other]!r}"
        return None

    def _recodes_action(self, place: int) -> bool:
        ranks, actions, data = self.ranks(place), self.actions, self.data
        if ranks.max() > actions.max() or len(data) < _FEW * (actions.max() + 1) / 2:
            return False
        table = _crossed(actions, ranks)
        usual, errors = table.argmax(axis=1), len(data) - table.max(axis=1).sum()
        if errors > (1 - _NEARLY) * (len(data) - table.sum(axis=0).max()):
            return False
        legal = data.allowed()[data.state][:, np.unique(data.actions)]
        if (legal & (usual != ranks[:, None])).any(axis=1).mean() < 0.5:
            return False  # it says which actions are legal
        # With two actions this is just what a fixed rule looks like, and the verdict says so.
        by_chance = data.probabilities is not None and bool((data.probabilities < 1).any())
        return bool(len(usual) > 2 or by_chance) and self.goes_with_action(place)

    def _restates(self, place: int, outcome: Array, steps: Array | slice = slice(None)) -> bool:
        """Say whether the column is the outcome in other units, or its bands or labels."""
        present = ~np.isnan(self.values[steps, place])
        values, outcome = self.values[steps, place], outcome[steps]
        if len(outcome) < _FEW or not np.ptp(outcome):
            return False
        groups = np.unique_inverse(self.ranks(place)[steps])[1]
        if 0 < groups.max() < min(_FEW, len(groups) / 5):
            return _are_bands(groups, outcome)
        if self.data.schema.columns[place].kind != "number" or present.sum() < _FEW:
            return False
        if r_squared(outcome[present], values[present]) > _EXACT:
            return True
        order = np.lexsort((outcome, groups)), np.lexsort((-outcome, groups))
        rises, falls = (np.diff(outcome[each]) for each in order)
        return bool(groups.max() >= _FEW and ((rises >= 0).all() or (falls <= 0).all()))

    def _follows_from_the_past(self, place: int) -> bool:
        """A state may fix the reward. The step before then predicts it, beyond this step's rest."""
        before = np.flatnonzero(self.linked)
        if len(before) < _FEW:
            return False
        own, taken = _scaled(self.ranks(place))[:, 0], self._taken
        others = np.delete(self._design, place, axis=1)[:, :_FEW]
        now = np.hstack(
            [others, taken, (others[:, :, None] * taken[:, None]).reshape(len(own), -1)]
        )
        past = np.column_stack([own, taken, own[:, None] * taken])[before]
        return added_share(own[before + 1], now[before + 1], past) > 1 - _NEARLY

    def _gives_away_the_end(self, place: int) -> bool:
        """Say whether an episode's first row already holds its last reward, or its return."""
        data, values = self.data, self.values[:, place]
        last = np.append(data.first_steps[1:], len(data)) - 1
        firsts = data.first_steps[data.terminated[last] & (last > data.first_steps)]
        outcomes = data.rewards[last][data.episode], data.returns()[data.episode]
        if not any(self._restates(place, outcome, firsts) for outcome in outcomes):
            return False
        # A level that shifts every reward, the first one too, is a state.
        if self._restates(place, data.rewards, firsts):
            return False
        changes = self.ranks(place)[1:] != self.ranks(place)[:-1]
        returns_to_go = outcomes[1] - (data.rewards.cumsum() - data.rewards)
        returns_to_go -= (returns_to_go - outcomes[1])[data.first_steps][data.episode]
        constant = not changes[self.linked[:-1]].any()
        ended = data.terminated[last][data.episode]
        return constant or r_squared(returns_to_go[ended], np.nan_to_num(values[ended])) > _EXACT

    def _measured_again(self, place: int) -> int | None:
        """Return the column of which this one holds a later value."""
        words, stem = self._words[place]
        if words & _LATER and stem:
            for other, (theirs, their_stem) in enumerate(self._words):
                if their_stem == stem and not theirs & _LATER:
                    return other
        steps = np.flatnonzero(self.linked)
        few = steps[spaced(len(steps), _PROBE)]
        if len(steps) < _FEW:
            return None
        alike = (self._following == self.values[few, place, None]).mean(axis=0) > 0.8
        for other in np.flatnonzero(alike).tolist():
            moved = steps[self.ranks(other)[steps] != self.ranks(other)[steps + 1]]
            same = self.values[moved, place] == self.values[moved + 1, other]
            if len(moved) >= _FEW and same.mean() > 0.9 and self._is_the_later(place, other):
                return int(other)
        return None

    def _is_the_later(self, place: int, other: int) -> bool:
        """Tell a later measurement from a present one, of which the other column is a lag."""
        missing, data, steps = np.isnan(self.values), self.data, np.flatnonzero(self.linked)
        if self._words[place][0] & _LATER or missing[~self.linked, place].mean() > 0.5:
            return True
        if _LAGGED.search(self.names[other]) or missing[data.first_steps, other].mean() > 0.5:
            return False
        # An action changes the value that is measured after it.
        own, rest = self._design[:, place], np.delete(self._design, place, axis=1)[:, :_FEW]
        given = np.column_stack([own[steps], rest[steps], self._taken[steps + 1]])
        now = added_share(own, np.column_stack([rest, self._design[:, other]]), self._taken)
        return now > added_share(own[steps + 1], given, self._taken[steps])

    def goes_with_action(self, place: int) -> bool:
        """Pearson's test, on the column's quartiles. One row a unit keeps them independent."""
        steps = self._independent
        ranks = self.ranks(place)[steps]
        if ranks.max() >= _FEW:
            ranks = np.searchsorted(np.quantile(ranks, [0.25, 0.5, 0.75]), ranks)
        table = _crossed(self.actions[steps], ranks)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(ranks)
        kept = expected >= 5
        freedom = (kept.any(axis=1).sum() - 1) * (kept.any(axis=0).sum() - 1)
        statistic = np.sum((table - expected)[kept] ** 2 / expected[kept])
        return bool(kept.any() and freedom and chdtrc(freedom, statistic) < LEVEL / len(self.names))

    def gates_reward(self, place: int) -> bool:
        """Say whether most rows have one value, and those rows one reward, as without a visit."""
        ranks, rewards = self.ranks(place), self.data.rewards
        usual = ranks == np.bincount(ranks).argmax()
        if usual.mean() < 0.5 or np.ptp(rewards[usual]):
            return False
        return bool(np.sum(rewards != rewards[usual][0]) >= _FEW)

    @cached_property
    def is_randomised(self) -> bool:
        """Whether the logged chance of each action is the same in every row."""
        if (chances := self.data.probabilities) is None or self.data.legal is not None:
            return False
        own = np.bincount(self.actions, chances) / np.bincount(self.actions)
        return bool(np.allclose(chances, own[self.actions]) and abs(own.sum() - 1) < 1 - _NEARLY)

    @cached_property
    def _independent(self) -> Array:
        return np.unique(self.data.units, return_index=True)[1]

    @cached_property
    def _following(self) -> Array:
        steps = np.flatnonzero(self.linked)
        return self.values[steps[spaced(len(steps), _PROBE)] + 1]

    @cached_property
    def _design(self) -> Array:
        return np.hstack([_scaled(self.ranks(place)) for place in range(len(self.names))])

    @cached_property
    def _taken(self) -> Array:
        return 1.0 * (self.actions[:, None] == np.argsort(-np.bincount(self.actions))[:5])

    @cached_property
    def _words(self) -> list[tuple[set[str], set[str]]]:
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in self.names)
        words = [set(re.findall(r"[^\W_]+", name)) for name in spaced]
        return [(each, each - _LATER - _EARLIER) for each in words]


def _crossed(rows: Array, columns: Array) -> Array:
    shape = rows.max() + 1, columns.max() + 1
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def _are_bands(groups: Array, outcome: Array) -> bool:
    """Say whether the groups cut the outcome's range. A state that shifts it leaves gaps."""
    low, high = np.full(groups.max() + 1, np.inf), np.full(groups.max() + 1, -np.inf)
    np.minimum.at(low, groups, outcome)
    np.maximum.at(high, groups, outcome)
    if (low == high).all():
        return True
    low, high = low[order := np.argsort(low)], high[order]
    gaps, widths = low[1:] - high[:-1], np.minimum((high - low)[1:], (high - low)[:-1])
    return bool((gaps > 0).all() and ((widths == 0) | (gaps < widths / 10)).all())


def _scaled(ranks: Array) -> Array:
    return (ranks / max(ranks.max(), 1))[:, None]
