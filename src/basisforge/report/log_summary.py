"""What was learned from a log, as the plain data of `summary.json` and of the page."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from basisforge.features.primitives import is_wide, primitive_features
from basisforge.features.rows import weighted_sums
from basisforge.foundation.arrays import Array
from basisforge.policy.explanation import effects
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions
from basisforge.transitions.inspection import inspect

_SHOWN, _MOST_STEPS, _LEAST_RISE = 8, 200_000, 0.05


def log_summary(policy: Policy, log: Transitions, verdict: Mapping[str, Any]) -> dict[str, Any]:
    reading, found = inspect(log), effects(policy.readable or policy, log)
    return {
        "log": log.provenance.get("source", {}).get("log") or "stored transitions",
        "method": policy.diagnostics.get("method", policy.provenance["learner"]),
        "features": policy.features.learned,
        "gamma": policy.gamma,
        **verdict,
        "rules_are_chosen": policy.readable is None,
        "rules": [effect._asdict() for effect in found if effect.is_rule],
        "conditions": [e._asdict() for e in found if not e.is_rule and e.margin][:_SHOWN],
        "tried": policy.diagnostics.get("tried", []),
        "departures": _departures(policy, log.thinned(_MOST_STEPS)),
        "notes": reading.pop("notes"),
        "reading": reading,
        "settings": policy.provenance["settings"],
    }


def _departures(policy: Policy, log: Transitions) -> dict[str, Any]:
    """Return how often the policy differs from the log, overall and where it does most."""
    labels, chosen = log.schema.actions, policy.choose(log.observations, log.legal)[log.state]
    logged, advised = (
        np.bincount(a, minlength=len(labels)) / len(log) for a in (log.actions, chosen)
    )
    return {
        "share": float(np.mean(chosen != log.actions)),
        "actions": list(zip(labels, logged.tolist(), advised.tolist(), strict=True)),
        "places": [] if is_wide(log.schema) else list(_places(log, chosen, advised - logged)),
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
