"""An experiment's numbers, as plain data for the page."""

from collections import Counter
from typing import Any

import numpy as np

from basisforge.foundation.intervals import mean_interval
from basisforge.foundation.processes import one_thread
from basisforge.learners.mhpi.diagnostics import acceptance_by_move, agreement
from basisforge.policy.card import card_of
from basisforge.report.codes import code_errors, codes_of
from basisforge.report.results import METRIC_NAMES, Method, Results
from basisforge.report.style import colour


def experiment_summary(results: Results) -> dict[str, Any]:
    """Return the methods' means at the largest sample size, and each one's gap to the best."""
    size, lead = results.sizes[-1], next(iter(results.metrics), None)
    best = max(
        results.methods, key=lambda method: np.mean(method.scores[lead][size]) if lead else 0
    )
    rows = []
    for method in results.methods:
        compared = lead and method is not best
        gap = np.subtract(method.scores[lead][size], best.scores[lead][size]) if lead else []
        rows.append(
            {
                "label": method.label,
                "colour": colour(method.colour),
                "intervals": [method.interval(metric, size) for metric in results.metrics],
                "gap": mean_interval(gap) if compared else None,
                "converged": np.mean(method.scores.get("converged", {}).get(size, np.nan)),
                "rules": method.policies[0].rules if method.policies else [],
                "card": repr(card)
                if (card := card_of(next(iter(method.policies), None)))
                else None,
                "against": method.against,
                "codes": _code_errors(method, results),
                "troubles": dict(Counter(method.troubles).most_common()),
                "chain": _chain_summary(method),
                "settings": method.settings,
            }
        )
    return {
        "name": results.name,
        "source": results.source,
        "samples": f"{size:,} {results.unit}",
        "runs": results.runs,
        "metrics": [METRIC_NAMES[metric] for metric in results.metrics],
        "methods": rows,
    }


def _code_errors(method: Method, results: Results) -> list[dict[str, Any]]:
    codes = codes_of(method.policies[0]) if method.policies else None
    with one_thread():
        return list(code_errors(codes, results.sample)) if codes else []


def _chain_summary(method: Method) -> dict[str, Any] | None:
    chains = [policy.chain for policy in method.policies if policy.chain]
    if not chains:
        return None
    rates = [acceptance_by_move(chain) for chain in chains]
    agreements = [value for value in map(agreement, chains) if value is not None]
    return {
        "acceptance": {m: np.mean([r[m] for r in rates if m in r]) for m in rates[0]},
        "agreement": np.median(agreements) if agreements else None,
        "simulator_steps": np.median([p.diagnostics["simulator_steps"] for p in method.policies]),
    }
