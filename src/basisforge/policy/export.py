"""A policy as one Python file that needs only the standard library."""

import ast
import inspect
import json
from typing import Any

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Linear
from basisforge.features.maps import FeatureMap, to_tree
from basisforge.foundation.arrays import Array
from basisforge.policy import standalone
from basisforge.policy.linear import LinearPolicy
from basisforge.transitions import cells, names

_HEAD = '''"""A policy learned by basisforge. Call `act(observation, legal=None, mask=None)`.

`observation` maps the log's column names to values, with None for a missing one. `legal` is the set
of labels that may be chosen, and `mask` a 0 or 1 for each action. Everything that was learned is
data, in MODEL at the end of this file. Needs Python 3.10 or later.
"""
'''


def export_source(policy: LinearPolicy) -> str:
    """Write a policy as Python that needs only the standard library.

    Args:
        policy: a learned policy.

    Returns:
        The text of `policy.py`, in which names and labels appear only inside one string literal.

    Example:
        >>> policy = basisforge.FixedBasis().fit(basisforge.read_transitions("data/clinic.csv"))
        >>> "def act(" in basisforge.export_source(policy)
        True
    """
    schema, support = policy.schema, policy.support
    model = {
        "rules": policy.rules,
        "columns": [{"name": c.name, "kind": c.kind, "labels": c.labels} for c in schema.columns],
        "width": schema.width,
        "actions": schema.actions,
        "tolerance": policy.tolerance,
        "layers": _layers(policy.features, policy.weights),
        "support": support
        and {
            "layers": _layers(support.features, support.weights),
            "offset": support.offset,
            "ratio": support.ratio,
        },
    }
    entries = [f" {json.dumps(key)}: {json.dumps(model[key], default=_listed)}" for key in model]
    lines = ["{", *(f"{entry}," for entry in entries[:-1]), entries[-1], "}"]
    literals = "".join(f"    {line!a}\n" for line in lines)
    imports, bodies = {"import json"}, []
    for source in map(inspect.getsource, (cells, names, standalone)):
        found = [
            node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        imports |= {line for line in map(ast.unparse, found) if "basisforge" not in line}
        bodies.append("\n".join(source.splitlines()[found[-1].end_lineno :]))
    return "\n".join([_HEAD, *sorted(imports), *bodies, f"\nMODEL = json.loads(\n{literals})\n"])


def _layers(features: FeatureMap | None, weights: Array) -> list[Any]:
    if features is None:
        return [to_tree(Linear(weights))]
    if isinstance(features, DenseFeatures):
        return [to_tree(layer) for layer in features.layers(weights)]
    return [to_tree(features), {"type": "ActiveWeights", "matrix": weights}]


def _listed(array: np.ndarray | np.generic) -> Any:
    return array.tolist()
