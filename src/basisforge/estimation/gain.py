"""From a log to a verdict: first whether it can say, and then the gain, paired by episode."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basisforge.estimation.aipw import AIPW
from basisforge.estimation.assessment import Assessment, Assessor
from basisforge.estimation.card_lines import line_evidence
from basisforge.estimation.checked_model import CheckedModel
from basisforge.estimation.double_rl import DoubleRL
from basisforge.estimation.holdout import LEAST_EPISODES, HoldoutPolicies
from basisforge.estimation.nuisances.models import MOST_STEPS, Nuisances
from basisforge.estimation.overlap import UNTRIED, follows_a_rule, untried
from basisforge.estimation.reasons import (
    CONSTANT,
    IMPOSSIBLE,
    MIXED,
    basis_of,
    fixed_rule,
    how_to_lift,
    only_predicted,
    too_few,
    why_not,
)
from basisforge.estimation.verdict import ASSUMPTION, Evidence, LineEvidence, SingleAction, Verdict
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import Interval, by_unit, robust_interval
from basisforge.foundation.processes import one_thread
from basisforge.foundation.progress import doing
from basisforge.foundation.rounding import rounded_outward
from basisforge.foundation.seeds import stream
from basisforge.policy.card import Card
from basisforge.policy.constant import Always
from basisforge.policy.matching import matched
from basisforge.policy.protocol import Policy
from basisforge.solvers.problem import return_bounds
from basisforge.transitions.data import Transitions
from basisforge.transitions.streaming import Rest

_UNCHECKED = 0.1  # of a value in a model, past which bounds that settle nothing are no estimate
_SINGLES = 3  # actions that are tried, in order of promise, for the best one throughout
_LOG = "the logged decisions"


class _Side(NamedTuple):
    """One side of a comparison."""

    honest: Assessment  # each episode's term is for a policy that did not learn from it
    final: Assessment  # the policy itself, on episodes that it may have learned from


class LogJudge:
    """Judges any number of policies on one log.

    The models are fitted to a sample of a large log. Where each row is a decision of its own, every
    other row is then scored too, and an array of episodes has those after the sample's.
    """

    def __init__(self, log: Transitions, gamma: float, seed: int, estimator: str) -> None:
        self._kind, self._one_step = estimator, estimator == "aipw"
        self.whole, self._kept = log, log.thinning(MOST_STEPS)
        self._log = log if self._kept.all() else log.select(self._kept)
        self._nuisances = Nuisances(self._log, gamma, stream(seed, "verdict"))
        self._double = DoubleRL(self._nuisances)

    @cached_property
    def _bounds(self) -> tuple[float, float]:
        """The least and the most that the rewards which are judged can add up to."""
        if not self._one_step:
            return rounded_outward(*return_bounds(self._nuisances.data, self._nuisances.gamma))
        rewards = self._estimator.behaviour.terms
        return rounded_outward(float(rewards.min()), float(rewards.max()))

    def _other_rows(self) -> Iterator[Transitions]:
        if self._one_step and not self._kept.all():
            yield self.whole.select(~self._kept)
        yield from itertools.islice(self.whole.parts(), 1, None) if self._one_step else ()

    @cached_property
    def _episodes(self) -> Array:
        """The place in the whole log of each episode that is judged."""
        sample = np.unique(self.whole.episode[self._kept])
        if not self._one_step:
            return sample
        streamed = np.arange(len(self.whole), self.whole.total_steps)
        return np.concatenate([sample, np.flatnonzero(~self._kept), streamed])

    @cached_property
    def _units(self) -> Array | None:
        """Each episode's cluster or person, unless the episodes themselves are independent."""
        name = "person" if self._log.cluster is None else "cluster"
        if getattr(self._log, name) is None:
            return None
        parts = itertools.chain([self._log], self._other_rows())
        return np.concatenate([getattr(part, name)[part.first_steps] for part in parts])

    def _unit_count(self, judged: Array) -> int:
        return int(judged.sum()) if self._units is None else len(np.unique(self._units[judged]))

    @cached_property
    def _estimator(self) -> Assessor:
        nuisances = self._nuisances
        if self._one_step:
            return AIPW(nuisances, Rest(self.whole.total_steps - len(self._log), self._other_rows))
        if self._kind == "checked-model":
            return CheckedModel(nuisances, self._double.behaviour)
        return self._double

    @cached_property
    def logged_value(self) -> Interval | None:
        every = np.ones(len(self._episodes), bool)
        if self._unit_count(every) < 2:
            return None
        return self._interval(every, self._behaviour, None).clipped(*self._bounds)

    def prepare(self) -> None:
        """Fit the models that owe nothing to any policy."""
        if self._log.unit_count >= LEAST_EPISODES:
            with one_thread(), doing("modelling the log"):
                _ = self._estimator, self._nuisances.propensities, self.logged_value

    def verdict(self, policy: HoldoutPolicies, against: HoldoutPolicies | None = None) -> Verdict:
        self.prepare()
        found = self._verdict(*(each.select(self._episodes) for each in (policy, against) if each))
        return replace(found, logged=self.logged_value, gamma=self._nuisances.gamma)

    def lines(self, card: Card, unseen: Array) -> list[LineEvidence]:
        sample = unseen[self._episodes[: self._log.episodes]]
        return list(line_evidence(card, self._double, sample, self.whole.min_episodes))

    def _verdict(self, *policies: HoldoutPolicies) -> Verdict:
        if any(each.mixed for each in policies):
            return Verdict("cannot_tell", MIXED + how_to_lift(policies))
        if self.whole.has_one_return:
            return Verdict("cannot_tell", CONSTANT)
        judged = np.all([each.unseen for each in policies], axis=0)
        if forward := bool(judged.sum() < LEAST_EPISODES):
            judged = np.all([each.judging for each in policies], axis=0)
        if (units := self._unit_count(judged)) < LEAST_EPISODES:
            return Verdict("cannot_tell", too_few(self._log, policies))
        if follows_a_rule(self._nuisances):
            return Verdict("cannot_tell", fixed_rule(self._nuisances, self._log))
        final, sides = policies[0].final, [self._side(each, judged, forward) for each in policies]
        if len(sides) > 1 and self._choose_alike(final, policies[1].final):
            sides[1] = sides[0]
        basis = basis_of(final, self._log, int(judged.sum()), units, forward)
        found, own = self._compared(final, sides, judged, basis), sides[0].final
        evidence = Evidence(
            int(judged.sum()),
            {self._estimator.method: found.estimate.value} if found.estimate else {},
            self._estimator.method,
            forward,
            own.effective_steps,
            float(own.unsupported.sum()),
            "estimated" if self._log.probabilities is None else "logged",
            ASSUMPTION,
        )
        return replace(found, evidence=asdict(evidence))

    def _compared(self, final: Policy, sides: list[_Side], judged: Array, basis: str) -> Verdict:
        own, rival = [*sides, self._behaviour][:2]
        against = len(sides) > 1
        for side, name in ((own, "The policy"), (rival, "The other policy" if against else None)):
            if why := self._why_not(side.final, name):
                return Verdict("cannot_tell", why)
        gain, estimate, other = (
            self._interval(judged, *pair) for pair in ((own, rival), (own, None), (rival, None))
        )
        if not against and self.logged_value:
            # The gain is known better than the value, whose own estimate shares the log's luck.
            other = self.logged_value
            centre = other.value + gain.value
            estimate = Interval(centre, centre, centre).spanning(estimate)
        worst, best = self._bounds
        estimate, other = estimate.clipped(worst, best), other.clipped(worst, best)
        possible = gain.clipped(worst - other.high, best - other.low)
        if possible.low == possible.high and gain.low < gain.high and worst < best:
            return Verdict("cannot_tell", IMPOSSIBLE)
        centre = float(np.clip(gain.value, worst - other.value, best - other.value))
        gain = Interval(centre, centre, centre).spanning(possible)
        name = "the other policy" if against else _LOG
        found = Verdict.of(gain, estimate, other, name, basis, self._log.longest == 1)
        if found.verdict == "cannot_tell" and own.final.unsupported.sum() > _UNCHECKED:
            value = float(np.clip(own.final.terms[judged].mean(), worst, best))
            reason = only_predicted(value, own.final, self._log)
            return Verdict("cannot_tell", reason, prediction=value)
        single = None if against else self._single_action(final, own, judged)
        return replace(found, against=other if against else None, single_action=single)

    @cached_property
    def _behaviour(self) -> _Side:
        return _Side(self._estimator.behaviour, self._estimator.behaviour)

    def _side(self, policies: HoldoutPolicies, judged: Array, forward: bool) -> _Side:
        if not forward or not policies.earlier:
            final = self._assess(policies.final, judged, policies.unseen)
            return _Side(final, final)
        # Each episode goes to the version that learned from the most, and not from it.
        versions, left, parts = [*policies.earlier, (policies.final, policies.unseen)], judged, []
        for policy, unseen in versions:
            if (own := left & unseen).any():
                parts.append((self._assess(policy, own, unseen), own))
            left = left & ~unseen
        return _Side(Assessment.of_parts(parts), self._assess(policies.final, judged))

    def _assess(self, policy: Policy, episodes: Array, usable: Array | None = None) -> Assessment:
        usable = np.ones(len(episodes), bool) if usable is None else usable
        return self._estimator.assess(matched(policy, self._log.schema), episodes, usable)

    def _choose_alike(self, one: Policy, other: Policy) -> bool:
        one, other = (matched(each, self._log.schema) for each in (one, other))
        choices = self._nuisances.choices
        return np.array_equal(choices(one), choices(other)) and all(
            np.array_equal(
                one.choose(p.observations, p.legal), other.choose(p.observations, p.legal)
            )
            for p in self._other_rows()
        )

    def _interval(self, judged: Array, side: _Side, rival: _Side | None) -> Interval:
        """Return the honest interval, stretched to hold that of the final policy itself.

        Earlier versions learned from less, so they tend to be worse. The final one looks too good
        on episodes that it learned from. Its true gain should lie between the two.
        """
        if side is rival:
            return Interval(0.0, 0.0, 0.0)
        intervals, units = [], None if self._units is None else self._units[judged]
        for own, other in zip(side, rival or (None, None), strict=True):
            other = other or Assessment(*np.zeros((3, 1), np.float32))
            extra = self._estimator.extra_standard_error_of(own.weights - other.weights)
            interval = robust_interval(by_unit((own.terms - other.terms)[judged], units), extra)
            intervals.append(interval.widened(own.below + other.above, own.above + other.below))
        return intervals[0].spanning(intervals[1])

    def _why_not(self, found: Assessment, name: str | None) -> str | None:
        """Without a name it is the logging policy. A checked model gives bounds in their place."""
        if name is None or isinstance(self._estimator, CheckedModel):
            return found.doubt and f"{name or 'The logging policy'} {found.doubt}"
        return why_not(found, name, self._log)

    def _single_action(self, final: Policy, own: _Side, judged: Array) -> SingleAction | None:
        """Return the comparison with the best one action, of those that were tried throughout."""
        nuisances, data = self._nuisances, self._nuisances.data
        values, weights, _ = self._double.logging
        gains = weights * nuisances.td_errors(values) / nuisances.probabilities
        for action in np.argsort(-np.bincount(data.actions, gains), kind="stable")[:_SINGLES]:
            policy = Always(data.schema, int(action))
            if untried(nuisances, nuisances.choices(policy))[data.state].mean() <= UNTRIED:
                found = self._assess(policy, judged)
                if not self._why_not(found, "It"):
                    side = _Side(found, found)
                    value = self._interval(judged, side, None).clipped(*self._bounds)
                    gain = self._interval(
                        judged, side if self._choose_alike(final, policy) else own, side
                    )
                    span = self._bounds[1] - self._bounds[0]
                    return SingleAction(
                        data.schema.actions[action], value, gain.clipped(-span, span)
                    )
        return None
