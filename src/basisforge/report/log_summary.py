"""What was learned from a log, as the plain data of `summary.json` and of the page."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from basisforge.estimation.verdict import Verdict
from basisforge.features.primitives import is_wide, primitive_features
from basisforge.features.rows import weighted_sums
from basisforge.foundation.arrays import Array
from basisforge.logs.inspection import describe
from basisforge.policy.card import card_of
from basisforge.policy.card_text import condition_texts
from basisforge.policy.explanation import effects
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.matching import matched
from basisforge.policy.protocol import Policy
from basisforge.transitions.cells import label_index
from basisforge.transitions.data import Transitions
from basisforge.transitions.privacy import OTHERS, shareable, shared_range
from basisforge.transitions.recoding import label_places, with_actions

_SHOWN, _MOST_STEPS, _LEAST_RISE = 8, 200_000, 0.05
_GIVEN: dict[str, Any] = {"card": None, "rules": [], "conditions": [], "tried": [], "settings": {}}


def log_summary(policy: Policy, log: Transitions, verdict: Verdict) -> dict[str, Any]:
    """Return what may be published: no label that few episodes have, and no row's own value."""
    log = with_actions(log, policy.schema.actions)
    shown = with_actions(shareable(log, pool=True), policy.schema.actions)
    sample = log.thinned(_MOST_STEPS)
    chosen = matched(policy, log.schema).choose(sample.observations, sample.legal)[sample.state]
    places = label_places(log.schema.actions, shown.schema.actions)
    chosen = np.where(places < 0, label_index(shown.schema.actions, OTHERS), places)[chosen]
    reading = _with_shared_ranges(describe(shown), shown)
    return {
        "log": (log.log and log.log.name) or "a table",
        **(_learned(policy, log) if isinstance(policy, LearnedPolicy) else _GIVEN),
        **verdict.to_json(),
        "departures": _departures(chosen, shown.thinned(_MOST_STEPS)),
        "notes": [*reading.pop("notes"), *_rare_notes(log, shown)],
        "reading": reading,
    }


def _learned(policy: LearnedPolicy, log: Transitions) -> dict[str, Any]:
    found = effects(policy.readable or policy, log)
    return {
        "method": policy.method,
        "features": policy.features.learned,
        "size": policy.size,
        "card": card.to_json() if (card := card_of(policy)) else None,
        "card_size": card and card.size,
        "card_lines": card and condition_texts(card.to_json()),
        "rules_are_chosen": policy.readable is None,
        "rules": [effect._asdict() for effect in found if effect.is_rule],
        "conditions": [e._asdict() for e in found if not e.is_rule and e.margin][:_SHOWN],
        "tried": policy.diagnostics.get("tried", []),
        "settings": policy.provenance.get("settings", {}),
    }


def _with_shared_ranges(reading: dict[str, Any], log: Transitions) -> dict[str, Any]:
    for place, column in enumerate(reading["observation"]):
        if "min" in column:
            span = shared_range(log, log.observations[log.state, place])
            column["min"], column["max"] = span or (None, None)
    lengths = reading["episode_length"]
    if lengths["min"] < lengths["max"]:
        span = shared_range(log, 1.0 * np.bincount(log.episode)[log.episode])
        lengths["min"], lengths["max"] = map(round, span or (lengths["min"], lengths["max"]))
        lengths["max"] = max(lengths["max"], 2)  # so that it is not taken for a log of one step
    return reading


def _rare_notes(log: Transitions, shown: Transitions) -> Iterator[str]:
    lists = [
        (repr(a.name), a.labels, b.labels)
        for a, b in zip(log.schema.columns, shown.schema.columns, strict=True)
    ]
    for name, every, kept in [("The action", log.schema.actions, shown.schema.actions), *lists]:
        if rare := len(set(every) - set(kept)):
            yield (
                f"{name} has {rare:,} labels that occur in fewer than {log.min_episodes} "
                "episodes. They could point to a person, so the policy does not store or use them. "
                "For a game or a simulation, `--min-episodes 1` keeps them."
            )


def _departures(chosen: Array, log: Transitions) -> dict[str, Any]:
    """Return how often the policy differs from the log, overall and where it does most."""
    labels = log.schema.actions
    logged, advised = (
        np.bincount(a, minlength=len(labels)) / len(log) for a in (log.actions, chosen)
    )
    return {
        "share": float(np.mean(chosen != log.actions)),
        "actions": list(zip(labels, logged.tolist(), advised.tolist(), strict=True)),
        "places": []
        if is_wide(log.schema) or not log.schema.width
        else list(_places(log, chosen, advised - logged)),
    }


def _places(log: Transitions, chosen: Array, shift: Array) -> Iterator[dict[str, Any]]:
    """Yield the conditions under which an action's share rises by more than it does everywhere."""
    features = primitive_features(log, 4)
    rows, names = features.rows(log.observations[log.state]), features.names(log.schema)
    before, after = (weighted_sums(rows, np.eye(len(shift))[a]) for a in (log.actions, chosen))
    counts = before.sum(axis=0)
    excess = after - before - np.outer(shift.clip(0), counts)
    telling = np.flatnonzero(excess.max(axis=0) > _LEAST_RISE * counts)
    for place in sorted(telling, key=lambda place: -excess[:, place].max())[:_SHOWN]:
        action = excess[:, place].argmax()
        yield {
            "when": names[place],
            "rows": int(counts[place]),
            "action": log.schema.actions[action],
            "logged": before[action, place] / counts[place],
            "policy": after[action, place] / counts[place],
        }
