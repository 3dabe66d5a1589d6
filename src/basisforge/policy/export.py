"""A policy as one Python file that needs only the standard library."""

import ast
import inspect
import json
from types import ModuleType
from typing import Any

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Linear
from basisforge.features.lines import in_single_precision
from basisforge.features.maps import FeatureMap, to_tree
from basisforge.features.side_by_side import SideBySide
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.policy import standalone, standalone_card
from basisforge.policy.card import Card
from basisforge.policy.card_text import WrittenTest, terms_of
from basisforge.policy.learned import LearnedPolicy
from basisforge.transitions import cells, names

_HEAD = '''"""A policy learned by basisforge. Call `act(observation, legal=None, mask=None)`.

`observation` maps the log's column names to values, with None for a missing one. `legal` is the set
of labels that may be chosen, and `mask` a 0 or 1 for each action. What was learned is in a card's
`decide`, or else is data, in MODEL at the end of this file. Needs Python 3.10 or later.
"""
'''


def export_source(policy: LearnedPolicy) -> str:
    """Write a policy as Python that needs only the standard library.

    Args:
        policy: a learned policy.

    Returns:
        The text of `policy.py`, in which names and labels appear only as string literals.

    Example:
        >>> policy = basisforge.FixedBasis().fit(basisforge.read_transitions("data/clinic.csv"))
        >>> "def act(" in basisforge.export_source(policy)
        True
    """
    if not isinstance(policy, LearnedPolicy):
        raise InputError(
            f"only a learned policy or a card can be exported, not a {type(policy).__name__}"
        )
    schema, support = policy.schema, policy.support
    columns: list[dict[str, Any]] = [
        {"name": c.name, "kind": c.kind, "labels": c.labels} for c in schema.columns
    ]
    model: dict[str, Any] = {"columns": columns, "spelling": policy.spelling}
    model |= {"actions": schema.actions, "axes": schema.axes}
    if isinstance(policy, Card):
        used = [column.name for column in policy.narrowed.schema.columns]
        tests = [test for line in policy.lines for test in line.tests]
        for place, column in enumerate(columns):
            pairs = (in_single_precision(test) for test in tests if test.column == place)
            column.update(used=column["name"] in used, singles=[p for p in pairs if p[0] == p[0]])
        return _assembled(standalone_card, model, _decide(policy))
    model |= {
        "rules": policy.rules,
        "width": schema.width,
        "pixel_range": schema.pixel_range,
        "tolerance": policy.tolerance,
        "layers": _layers(policy.features, policy.weights),
        "support": support
        and {
            "layers": _layers(support.features, support.weights),
            "offset": support.offset,
            "ratio": support.ratio,
        },
    }
    return _assembled(standalone, model)


def _decide(card: Card) -> str:
    """Return a card's lines as if statements. A user's text is only ever a string literal."""
    lines = ["\n\ndef decide(row, legal):"]
    for line in card.to_json():
        tests = [*map(_python_test, line["when"]), f"{line['action']!a} in legal"]
        lines += [f"    if {' and '.join(tests)}:", f"        return {line['action']!a}"]
    return "\n".join([*lines, "    return legal[0]"])


def _python_test(test: WrittenTest) -> str:
    subject = " + ".join(
        f"{times!a} * " * (times != 1) + f"row[{c!a}]" for c, times in terms_of(test)
    )
    return f"{subject} {test['op']} {test['value']!a}" if "value" in test else f"missing({subject})"


def _assembled(body: ModuleType, model: dict[str, Any], first: str = "") -> str:
    entries = [f" {json.dumps(key)}: {json.dumps(model[key], default=_listed)}" for key in model]
    lines = ["{", *(f"{entry}," for entry in entries[:-1]), entries[-1], "}"]
    literals = "".join(f"    {line!a}\n" for line in lines)
    imports, bodies = {"import json"}, [first]
    for source in map(inspect.getsource, (cells, names, body)):
        found = [
            node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        imports |= {line for line in map(ast.unparse, found) if "basisforge" not in line}
        bodies.append("\n".join(source.splitlines()[found[-1].end_lineno :]))
    return "\n".join([_HEAD, *sorted(imports), *bodies, f"\nMODEL = json.loads(\n{literals})\n"])


def _layers(features: FeatureMap | None, weights: Array) -> list[Any]:
    if features is None:
        return [to_tree(Linear(weights))]
    if isinstance(features, SideBySide):
        return [{"type": "Added", "parts": [_layers(*part) for part in features.split(weights)]}]
    if isinstance(features, DenseFeatures):
        return [to_tree(layer) for layer in features.layers(weights)]
    return [to_tree(features), {"type": "ActiveWeights", "matrix": weights}]


def _listed(array: np.ndarray | np.generic) -> Any:
    return array.tolist()
