"""What was learned from a log, as the plain data of `summary.json` and of the page."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from basisforge.features.primitives import is_wide, primitive_features
from basisforge.features.rows import weighted_sums
from basisforge.policy.explanation import effects
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions
from basisforge.transitions.inspection import inspect

_SHOWN, _MOST_STEPS = 8, 200_000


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
    """Return how often the policy differs from the log, and the conditions where it does most."""
    labels = log.schema.actions
    chosen = policy.choose(log.observations, log.legal)[log.state]
    shares = (
        np.bincount(taken, minlength=len(labels)) / len(log) for taken in (log.actions, chosen)
    )
    found: dict[str, Any] = {
        "share": float(np.mean(chosen != log.actions)),
        "actions": list(zip(labels, *(share.tolist() for share in shares), strict=True)),
        "places": [],
    }
    if is_wide(log.schema):
        return found
    features = primitive_features(log, 4)
    rows = features.rows(log.observations[log.state])
    names = features.names(log.schema)
    logged, advised = (
        weighted_sums(rows, np.eye(len(labels))[taken]) for taken in (log.actions, chosen)
    )
    for place in np.argsort(-(advised - logged).max(axis=0), kind="stable")[:_SHOWN]:
        action, count = (advised - logged)[:, place].argmax(), logged[:, place].sum()
        if advised[action, place] > logged[action, place]:
            change = {
                "logged": logged[action, place] / count,
                "policy": advised[action, place] / count,
            }
            found["places"].append(
                {"when": names[place], "rows": int(count), "action": labels[action], **change}
            )
    return found
