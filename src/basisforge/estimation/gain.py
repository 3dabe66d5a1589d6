"""From a log to a verdict: first whether it can say, and then the gain, paired by episode."""

from dataclasses import asdict, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basisforge.estimation.card_lines import line_evidence
from basisforge.estimation.checked_model import CheckedModel
from basisforge.estimation.double_rl import DoubleRL
from basisforge.estimation.holdout import LEAST_EPISODES, Schedule
from basisforge.estimation.logged import MOST_STEPS, Logged
from basisforge.estimation.model_fitting import exact_model
from basisforge.estimation.overlap import (
    LEAST_EFFECTIVE,
    UNTRIED,
    Assessment,
    follows_a_rule,
    has_one_favourite,
    untried,
)
from basisforge.estimation.regions import deciding_columns, region
from basisforge.estimation.verdict import ASSUMPTION, Evidence, LineEvidence, SingleAction, Verdict
from basisforge.foundation.arrays import Array
from basisforge.foundation.intervals import Interval, robust_interval, spelled
from basisforge.foundation.processes import one_thread
from basisforge.foundation.progress import doing
from basisforge.foundation.seeds import stream
from basisforge.policy.card import Card
from basisforge.policy.constant import Always
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.matching import matched
from basisforge.policy.protocol import Policy
from basisforge.solvers.problem import return_bounds
from basisforge.transitions.data import Transitions

_UNCHECKED = 0.1  # of a value in a model, past which bounds that settle nothing are no estimate
_LOG = "the logged decisions"


class _Side(NamedTuple):
    """One side of a comparison."""

    honest: Assessment  # each episode's term is for a policy that did not learn from it
    final: Assessment  # the policy itself, on episodes that it may have learned from


class LogJudge:
    """Judges any number of policies on one log."""

    def __init__(self, log: Transitions, gamma: float, seed: int) -> None:
        self.whole, self._kept = log, log.thinning(MOST_STEPS)
        self._log = log if self._kept.all() else log.select(self._kept)
        self._episodes = np.unique(log.episode[self._kept])
        self._logged = Logged(self._log, gamma, stream(seed, "verdict"))
        self._double = DoubleRL(self._logged)
        self._assessed: dict[tuple[int, bytes], tuple[Policy, Assessment]] = {}

    @cached_property
    def logged_value(self) -> Interval | None:
        terms = self._log.by_unit(self._double.logged_values)
        return robust_interval(terms) if len(terms) > 1 else None

    @cached_property
    def _estimator(self) -> DoubleRL | CheckedModel:
        logged = self._logged
        exact = exact_model(logged.data, logged.gamma, logged.rng)
        return CheckedModel(logged) if exact else self._double

    def prepare(self) -> None:
        """Fit the models that owe nothing to any policy. They always draw their luck first."""
        if self._log.unit_count >= LEAST_EPISODES:
            with one_thread(), doing("modelling the log"):
                _ = self._estimator, self._logged.propensities, self.logged_value

    def verdict(self, policy: Schedule, against: Schedule | None = None) -> Verdict:
        self.prepare()
        found = self._verdict(*(each.select(self._episodes) for each in (policy, against) if each))
        return replace(found, logged=self.logged_value, gamma=self._logged.gamma)

    def lines(self, card: Card) -> list[LineEvidence]:
        return list(line_evidence(card, self._double))

    def _verdict(self, *schedules: Schedule) -> Verdict:
        judged = np.all([each.unseen for each in schedules], axis=0)
        if forward := bool(judged.sum() < LEAST_EPISODES):
            judged = np.all([_judges(each) for each in schedules], axis=0)
        log = self._log
        if len(np.unique(log.units[log.first_steps][judged])) < LEAST_EPISODES:
            units = "episodes" if log.person is None else "people"
            return Verdict(
                "cannot_tell",
                f"The log has fewer than {LEAST_EPISODES} {units} that the policy did not learn "
                "from, so it was not judged.",
            )
        if follows_a_rule(self._logged):
            return Verdict("cannot_tell", self._rule_reason())
        final = schedules[0].final
        sides = [self._side(each, judged, forward) for each in schedules]
        found = self._compared(final, sides, judged, _basis(final, log, judged, forward))
        own = sides[0].final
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
        for side, name in zip(sides, ("The policy", "The other policy"), strict=False):
            if self._estimator is self._double and (why := self._why_not(side, name)):
                return Verdict("cannot_tell", why)
        own, *others = sides
        rival = others[0] if others else self._behaviour
        gain, estimate, other = (
            self._interval(judged, *pair) for pair in ((own, rival), (own, None), (rival, None))
        )
        if not others and self.logged_value:
            # The gain is known better than the value, whose own estimate shares the log's luck.
            other = self.logged_value
            centre = other.value + gain.value
            estimate = Interval(centre, centre, centre).spanning(estimate)
        worst, best = return_bounds(self._logged.data, self._logged.gamma)
        estimate = estimate.clipped(worst, best)
        gain = gain.clipped(worst - other.high, best - other.low)
        name, one_step = "the other policy" if others else _LOG, self._log.longest == 1
        found = Verdict.of(gain, estimate, other, name, basis, one_step)
        if found.verdict == "cannot_tell" and own.final.unsupported.sum() > _UNCHECKED:
            return self._predicted(own.final, judged)
        single = None if others else self._single_action(final, own, judged)
        return replace(found, against=other if others else None, single_action=single)

    @cached_property
    def _behaviour(self) -> _Side:
        _, weights, terms = self._double.behaviour
        # One estimator on both sides of a gain lets their shared errors cancel.
        terms = terms if self._estimator is self._double else self._double.logged_values
        own = Assessment(terms, weights, np.zeros(len(self._log.observations)))
        return _Side(own, own)

    def _side(self, schedule: Schedule, judged: Array, forward: bool) -> _Side:
        if not forward or not schedule.earlier:
            final = self._assess(schedule.final, judged, schedule.unseen)
            return _Side(final, final)
        parts, left = [], judged
        # Each episode goes to the version that learned from the most, and not from it.
        for policy, unseen in [*schedule.earlier, (schedule.final, schedule.unseen)]:
            if (own := left & unseen).any():
                parts.append((self._assess(policy, own, unseen), own))
            left = left & ~unseen
        return _Side(Assessment.of_parts(parts), self._assess(schedule.final, judged))

    def _assess(self, policy: Policy, episodes: Array, usable: Array | None = None) -> Assessment:
        usable = np.ones(len(episodes), bool) if usable is None else usable
        if (key := (id(policy), episodes.tobytes() + usable.tobytes())) not in self._assessed:
            own = matched(policy, self._log.schema)
            # The policy is held too, so that no other can take its id.
            self._assessed[key] = policy, self._estimator.assess(own, episodes, usable)
        return self._assessed[key][1]

    def _interval(self, judged: Array, side: _Side, rival: _Side | None) -> Interval:
        """Return the honest interval, stretched to hold that of the final policy itself.

        Earlier versions learned from less, so they tend to be worse. The final one looks too good
        on episodes that it learned from. Its true gain should lie between the two.
        """
        intervals = []
        for own, other in zip(side, rival or (None, None), strict=True):
            other = other or Assessment._make(0 * part for part in own)
            extra = self._estimator.unseen_event(own.weights - other.weights)
            interval = robust_interval(self._log.by_unit(own.terms - other.terms, judged), extra)
            intervals.append(interval.widened(own.below + other.above, own.above + other.below))
        return intervals[0].spanning(intervals[1])

    def _why_not(self, side: _Side, name: str) -> str | None:
        if (share := side.final.unsupported.sum()) > UNTRIED:
            return (
                f"{name} does what the log never tried, in {share:.0%} of its decisions: "
                f"most of all {region(self._log, side.final.unsupported)}. Nothing in the log "
                "shows what would follow."
            )
        if (steps := side.final.effective_steps) < LEAST_EFFECTIVE:
            return (
                f"{name} goes where the log seldom went: its value would rest on about "
                f"{steps:.0f} steps, which is too few for an interval."
            )
        return None

    def _predicted(self, own: Assessment, judged: Array) -> Verdict:
        value = float(own.terms[judged].mean())
        reason = (
            f"A model of the log predicts a value of {spelled(value)[0]}. But the policy goes "
            "where no held-out step can check that model, most of all "
            f"{region(self._log, own.unsupported)}."
        )
        return Verdict("cannot_tell", reason, prediction=value)

    def _rule_reason(self) -> str:
        log, counts = self._log, np.bincount(self._log.actions)
        if has_one_favourite(self._logged):
            return (
                f"The log chose {log.schema.actions[counts.argmax()]!r} in all but "
                f"{len(log) - counts.max():,} of its {len(log):,} decisions. That is too few to "
                "show what acting otherwise would do, or what lies past the situations it reached."
            )
        columns = ", ".join(map(repr, deciding_columns(self._log)))
        rule = f"a fixed rule, which goes by {columns}" if columns else "a fixed rule"
        return (
            f"The logged decisions follow {rule}. The log all but never tried another action "
            "in the same situation, so it cannot show what one would do."
        )

    def _single_action(self, final: Policy, own: _Side, judged: Array) -> SingleAction | None:
        """Return the comparison with the best one action, of those that were tried throughout."""
        logged, data = self._logged, self._logged.data
        values, weights, _ = self._double.behaviour
        gains = weights * logged.td_errors(values) / logged.probabilities
        for action in np.argsort(-np.bincount(data.actions, gains), kind="stable")[:3]:
            policy = Always(data.schema, int(action))
            if untried(logged, logged.choices(policy))[data.state].mean() <= UNTRIED:
                found = self._assess(policy, judged)
                side = _Side(found, found)
                if self._estimator is not self._double or not self._why_not(side, ""):
                    value, gain = (self._interval(judged, *p) for p in ((side, None), (own, side)))
                    own_choices = logged.choices(matched(final, data.schema))
                    same = np.array_equal(own_choices, logged.choices(policy))
                    gain = Interval(0.0, 0.0, 0.0) if same else gain
                    return SingleAction(data.schema.actions[action], value, gain)
        return None


def _basis(policy: Policy, log: Transitions, judged: Array, forward: bool) -> str:
    episodes = f"{judged.sum():,} {'decisions' if log.longest == 1 else 'episodes'}"
    if log.later is not None:
        episodes = f"the latest {episodes}"
    if log.person is not None:
        episodes += f" of {len(np.unique(log.person[log.first_steps][judged])):,} people"
    if forward:
        return f"{episodes}, each judging a version that had not learned from it"
    if isinstance(policy, LinearPolicy) and policy.learned_from:
        return f"{episodes} that it did not learn from"
    return f"{episodes}, which flatter it if it was written to suit them"


def _judges(schedule: Schedule) -> Array:
    return np.any([schedule.unseen, *(unseen for _, unseen in schedule.earlier)], axis=0)
