"""The body of an exported `policy.py`. It may use only the standard library."""

import bisect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from basisforge.transitions.cells import cell_code, label_index

MODEL: dict[str, Any] = {}


def act(observation: Any, legal: Iterable[Any] | None = None) -> Any:
    """Return an action's label, given a mapping from column names and, optionally, legal labels."""
    values, labels = _encode(observation), MODEL["actions"]
    places = range(len(labels)) if legal is None else [label_index(labels, a) for a in legal]
    allowed = sorted(set(places) - {-1})
    if not allowed:
        raise ValueError(f"no legal action is known to the policy. It knows {labels}.")
    if support := MODEL["support"]:
        habits = [
            a + b for a, b in zip(_run(support["layers"], values), support["offset"], strict=True)
        ]
        favourite = max(habits[action] for action in allowed)
        allowed = [a for a in allowed if habits[a] >= min(favourite, support["ratio"] * favourite)]
    worth, best = _run(MODEL["layers"], values), allowed[0]
    for action in allowed:
        if worth[action] > worth[best] + MODEL["tolerance"]:
            best = action
    return labels[best]


def _encode(observation: Any) -> list[float]:
    columns = MODEL["columns"]
    if isinstance(observation, Mapping):
        for column in columns:
            if column["name"] not in observation:
                raise ValueError(f"the observation lacks the column {column['name']!r}")
        cells = [observation[column["name"]] for column in columns]
    else:
        cells = _flat(observation)
    if len(cells) != MODEL["width"]:
        raise ValueError(f"an observation has {MODEL['width']} values, not {len(cells)}")
    pairs = zip(columns, cells, strict=False)
    return [cell_code(c["name"], c["kind"], c["labels"], x) for c, x in pairs] or list(
        map(float, cells)
    )


def _flat(item: Any) -> list[Any]:
    nested = isinstance(item, Iterable) and not isinstance(item, str)
    return [value for part in item for value in _flat(part)] if nested else [item]


def _run(layers: Sequence[Mapping[str, Any]], values: list[float]) -> list[float]:
    for layer in layers:
        values = _LAYERS[layer["type"]](layer, values)
    return values


def _linear(layer: Any, values: list[float]) -> list[float]:
    return [sum(w * x for w, x in zip(row, values, strict=False)) for row in layer["matrix"]]


def _logical(layer: Any, values: list[float]) -> list[float]:
    first, slots = layer["first"], []
    for column, (value, missing) in enumerate(zip(values, layer["missing"], strict=True)):
        feature = first[column] + bisect.bisect_right(layer["edges"][column], value) - 1
        known = first[column] <= feature < first[column + 1] - (missing >= 0)
        slots.append(missing if math.isnan(value) else feature if known else -1)
    for number, (operator, *ends) in enumerate(layer["rules"]):
        holding = [low <= slots[slot] <= high for slot, low, high in (ends[:3], ends[3:])]
        slots.append(first[-1] + number if (any if operator else all)(holding) else -1)
    return slots


def _indicators(layer: Any, values: list[float]) -> list[float]:
    states = layer["states"]
    state = [math.inf if math.isnan(x) else x for x in values]
    place = bisect.bisect_left(states, state)
    return [place if states[place : place + 1] == [state] else len(states)]


def _active_weights(layer: Any, slots: list[Any]) -> list[float]:
    return [sum(row[feature] for feature in slots if feature >= 0) for row in layer["matrix"]]


def _inputs(layer: Any, values: list[float]) -> list[float]:
    inputs, limit = [], layer["limit"]
    for i, kind in enumerate(layer["kind"]):
        value, centre = values[layer["column"][i]], layer["centre"][i]
        scaled = 0.0 if math.isnan(value) else (value - centre) / layer["scale"][i]
        number = min(max(scaled, -limit), limit)
        inputs.append((1.0, number, float(value == centre), float(math.isnan(value)))[kind])
    return inputs


def _products(layer: Any, values: list[float]) -> list[float]:
    centred = [value - centre for value, centre in zip(values, layer["centre"], strict=True)]
    return [math.prod(centred[i] for i in factors if i >= 0) for factors in layer["factors"]]


def _bumps(layer: Any, values: list[float]) -> list[float]:
    distances = (
        sum(s * (x - c) ** 2 for s, x, c in zip(layer["sharpness"], values, centre, strict=True))
        for centre in layer["centres"]
    )
    return values[: layer["kept"]] + [math.exp(-distance) for distance in distances]


_LAYERS = {
    "Linear": _linear,
    "LogicalFeatures": _logical,
    "Indicators": _indicators,
    "ActiveWeights": _active_weights,
    "Inputs": _inputs,
    "Products": _products,
    "Bumps": _bumps,
}
