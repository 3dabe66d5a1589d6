"""What a verdict rests on, or why there is none, in sentences."""

from collections.abc import Sequence

import numpy as np

from basisforge.estimation.assessment import Assessment
from basisforge.estimation.holdout import LEAST_EPISODES, HoldoutPolicies
from basisforge.estimation.nuisances.models import Nuisances
from basisforge.estimation.overlap import LEAST_EFFECTIVE, UNTRIED, has_one_favourite
from basisforge.estimation.regions import deciding_columns, region
from basisforge.foundation.intervals import spelled
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.protocol import Policy
from basisforge.transitions.data import Transitions
from basisforge.transitions.digests import EpisodeDigests

MIXED = (
    "The log seems to hold rows that the policy learned from, changed or in another order, and "
    "they cannot be told from new ones. Give only the new rows, or run `fit` on this log."
)
CONSTANT = "The reward never varies, so the log cannot tell one policy from another."
IMPOSSIBLE = (
    "The estimate lies outside all that the logged rewards can add up to, so its models are wrong "
    "where this policy goes."
)


def basis_of(policy: Policy, log: Transitions, episodes: int, units: int, forward: bool) -> str:
    """Describe the episodes that judged."""
    judges = f"{episodes:,} {'decisions' if log.longest == 1 else 'episodes'}"
    if log.later is not None:
        judges = f"the latest {judges}"
    if log.cluster is not None or log.person is not None:
        judges += f" of {units:,} {_units(log)}"
    record = policy.learned_from if isinstance(policy, LearnedPolicy) else None
    if forward:
        return f"{judges}, each judging a version that had not learned from it"
    if not record:
        return f"{judges}, which flatter it if it was written to suit them"
    recognisable = isinstance(record, EpisodeDigests) and record.are_distinct and record.places
    if recognisable or log.later is not None:
        return f"{judges} that match none that it learned from"
    return f"{judges}, which flatter it if they are those that it learned from"


def _units(log: Transitions) -> str:
    return "groups" if log.cluster is not None else "episodes" if log.person is None else "people"


def how_to_lift(policies: Sequence[HoldoutPolicies]) -> str:
    """Say how a card's text can be judged by the rows that it learned from."""
    cards = (each for each in policies if isinstance(each.final, Card) and not each.earlier)
    if not any(each.final.learned_from for each in cards):  # type: ignore[attr-defined]
        return ""
    return (
        " Judge the card on a new log. To judge it on these rows, which flatter it, delete its "
        "line `learned from`."
    )


def too_few(log: Transitions, policies: Sequence[HoldoutPolicies]) -> str:
    return (
        f"The log has fewer than {LEAST_EPISODES} {_units(log)} that the policy did not learn "
        "from, so it was not judged."
    ) + how_to_lift(policies) * (log.unit_count >= 4 * LEAST_EPISODES)


def why_not(found: Assessment, name: str, log: Transitions) -> str | None:
    if (share := found.unsupported.sum()) > UNTRIED:
        return (
            f"{name} does what the log never tried, in {share:.0%} of its decisions: most of all "
            f"{region(log, found.unsupported)}. Nothing in the log shows what would follow."
        )
    if found.doubt:
        return f"{name} {found.doubt}"
    if (steps := found.effective_steps) < LEAST_EFFECTIVE:
        return (
            f"{name} goes where the log seldom went: its value would rest on about "
            f"{steps:.0f} steps, which is too few for an interval."
        )
    return None


def only_predicted(value: float, found: Assessment, log: Transitions) -> str:
    return (
        f"A model of the log predicts a value of {spelled(value)[0]}. But the policy goes where no "
        f"held-out step can check that model, most of all {region(log, found.unsupported)}."
    )


def fixed_rule(nuisances: Nuisances, log: Transitions) -> str:
    counts = np.bincount(log.actions)
    if has_one_favourite(nuisances):
        return (
            f"The log chose {log.schema.actions[counts.argmax()]!r} in all but "
            f"{len(log) - counts.max():,} of its {len(log):,} decisions. That is too few to "
            "show what acting otherwise would do, or what lies past the situations it reached."
        )
    columns = ", ".join(map(repr, deciding_columns(log)))
    rule = f"a fixed rule, which goes by {columns}" if columns else "a fixed rule"
    return (
        f"The logged decisions follow {rule}. The log all but never tried another action "
        "in the same situation, so it cannot show what one would do."
    )
