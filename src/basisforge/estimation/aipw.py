"""Augmented inverse propensity weighting (Robins, Rotnitzky and Zhao, 1994), for one step."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basisforge.estimation.assessment import Assessment, variance_shortfall
from basisforge.estimation.nuisances.folds import FOLDS, Cases
from basisforge.estimation.nuisances.models import MOST_STEPS, Nuisances
from basisforge.estimation.overlap import untried
from basisforge.foundation.arrays import Array
from basisforge.foundation.progress import progress
from basisforge.policy.protocol import Policy
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take
from basisforge.transitions.streaming import Rest

_CHUNK_NUMBERS = 4_000_000


def aipw_scores(expected: Array, agrees: Array, rewards: Array, probabilities: Array) -> Array:
    """Return each row's score, given the expected reward of the policy's action there."""
    return expected + agrees / probabilities * (rewards - expected)


class _Rows(NamedTuple):
    """What the models say of some rows, whatever the policy."""

    means: Array
    probabilities: Array
    rewards: Array
    errors: Array  # of the expected reward of the logged action


class AIPW:
    """Scores the rows that the models were fitted on, and then any `rest`, a chunk at a time."""

    method = "augmented inverse propensity weighting"

    def __init__(self, nuisances: Nuisances, rest: Rest | None = None) -> None:
        self.nuisances, self._rest = nuisances, rest
        self._known: list[_Rows] = []

    def assess(self, policy: Policy, episodes: Array, usable: Array) -> Assessment:
        nuisances, scores, weights = self.nuisances, [], []
        for part, cases, rows in self._parts():
            legal = None if part.legal is None else part.legal[part.state]
            chosen = policy.choose(take(part.observations, part.state), legal)
            expected = rows.means + nuisances.outcomes.effects(cases, chosen)
            agrees = chosen == part.actions
            scores.append(aipw_scores(expected, agrees, rows.rewards, rows.probabilities))
            weights.append((agrees / rows.probabilities).astype(np.float32))
            if part is nuisances.data:
                unsupported = untried(nuisances, nuisances.spread(chosen)) / len(part)
        shares = np.concatenate(weights) * usable / np.float32(usable.sum())
        return Assessment(np.concatenate(scores), shares, unsupported)

    @cached_property
    def behaviour(self) -> Assessment:
        rewards = np.concatenate([rows.rewards for rows in self._every_row()])
        weights = np.broadcast_to(np.float32(1 / len(rewards)), len(rewards))
        return Assessment(rewards, weights, np.zeros(len(self.nuisances.in_play)))

    def extra_standard_error_of(self, weights: Array) -> float:
        return variance_shortfall(weights, self._errors)

    @cached_property
    def _errors(self) -> Array:
        return np.concatenate([rows.errors for rows in self._every_row()])

    def _every_row(self) -> list[_Rows]:
        if not self._known:
            for _ in self._parts():
                pass
        return self._known

    def _parts(self) -> Iterator[tuple[Transitions, Cases, _Rows]]:
        for place, (part, cases) in enumerate(self._cases()):
            if place == len(self._known):
                self._known.append(self._predicted(part, cases))
            yield part, cases, self._known[place]

    def _cases(self) -> Iterator[tuple[Transitions, Cases]]:
        nuisances, sample = self.nuisances, self.nuisances.data
        yield sample, nuisances.cases
        widest = max(sample.schema.width, len(sample.schema.actions))
        size = min(MOST_STEPS, _CHUNK_NUMBERS // widest + 1)
        for whole in progress(self._rest.read(), "scoring every row") if self._rest else ():
            for part in whole.chunks(size):
                folds = self._folds(part)
                covariates = nuisances.encoding(part, part.state, folds)
                yield part, Cases(covariates, folds, part.period if nuisances.adaptive else None)

    def _folds(self, part: Transitions) -> Array:
        """A cluster or a person keeps its fold. Any model may predict the rows of a new one."""
        sample = self.nuisances.data
        for own, theirs in ((part.cluster, sample.cluster), (part.person, sample.person)):
            if own is not None and theirs is not None:
                names, first = np.unique(theirs, return_index=True)
                nearest = first[names.searchsorted(own).clip(max=len(names) - 1)]
                return np.where(
                    theirs[nearest] == own, self.nuisances.cases.folds[nearest], own % FOLDS
                )
        return np.arange(len(part)) % FOLDS

    def _predicted(self, part: Transitions, cases: Cases) -> _Rows:
        nuisances = self.nuisances
        if part is nuisances.data:
            means = nuisances.baseline[0] + nuisances.mean_rewards[part.state]
            return _Rows(means, nuisances.probabilities, part.rewards, nuisances.reward_errors)
        means = nuisances.baseline[0] + nuisances.outcomes.means(cases)
        if (chances := part.probabilities) is None:
            every = nuisances.logging_policy(cases, part.allowed()[part.state])
            chances = every.clip(nuisances.least_propensities)[np.arange(len(part)), part.actions]
        errors = part.rewards - means - nuisances.outcomes.effects(cases, part.actions)
        return _Rows(means, chances, part.rewards, errors)
