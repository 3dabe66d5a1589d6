"""The body of an exported `policy.py`. It may use only the standard library."""

import bisect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from basisforge.transitions.names import action_value, encoded, flat, image_in, legal_flags

MODEL: dict[str, Any] = {}


def act(observation: Any, legal: Any = None, mask: Any = None) -> Any:
    """Return an action's label, given values by column name, and legal labels or a mask."""
    values, labels = _encode(observation), MODEL["actions"]
    flags = legal_flags(labels, legal, mask, observation)
    allowed = [place for place, flag in enumerate(flags) if flag]
    if support := MODEL["support"]:
        propensities = [
            a + b for a, b in zip(_run(support["layers"], values), support["offset"], strict=True)
        ]
        favourite = max(propensities[action] for action in allowed)
        allowed = [
            a for a in allowed if propensities[a] >= min(favourite, support["ratio"] * favourite)
        ]
    worth, best = _run(MODEL["layers"], values), allowed[0]
    for action in allowed:
        if worth[action] > worth[best] + MODEL["tolerance"]:
            best = action
    return action_value(labels[best], MODEL["axes"])


def _encode(observation: Any) -> list[float]:
    if MODEL["columns"]:
        return encoded(observation, MODEL["columns"], **MODEL["spelling"])
    if len(pixels := flat(image_in(observation))) != MODEL["width"]:
        raise ValueError(f"an observation has {MODEL['width']} values, not {len(pixels)}")
    low, high = MODEL["pixel_range"]
    return [min(max(round((x - low) * (255 / (high - low))), 0), 255) for x in map(float, pixels)]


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


def _radial_basis(layer: Any, values: list[float]) -> list[float]:
    distances = (
        sum(s * (x - c) ** 2 for s, x, c in zip(layer["sharpness"], values, centre, strict=True))
        for centre in layer["centres"]
    )
    return values[: layer["kept"]] + [math.exp(-distance) for distance in distances]


def _rectifiers(layer: Any, values: list[float]) -> list[float]:
    sums = _linear(layer, values)
    return [1.0, *(max(x + bias, 0.0) for x, bias in zip(sums, layer["bias"], strict=True))]


def _kernel_codes(layer: Any, values: list[float]) -> list[float]:
    size, codes = len(values) // layer["parts"], []
    for start in range(0, len(values), size):
        distances = (math.dist(values[start : start + size], each) for each in layer["centres"])
        near = [math.exp(-layer["sharpness"] * distance**2) for distance in distances]
        codes += _linear({"matrix": zip(*layer["encoder"], strict=True)}, near)
    return codes


def _conjunctions(layer: Any, values: list[float]) -> list[float]:
    lifted = [float(value > 0) for value in values] + [0.0] * (layer["size"] - len(values))
    lit = [place for place, pixel in enumerate(layer["foreground"]) if values[pixel] > 0]
    for first, second in itertools.combinations(lit, 2):
        if (feature := layer["pairs"][layer["leading"][first] + layer["trailing"][second]]) >= 0:
            lifted[feature] = 1.0
    return lifted


def _added(layer: Any, values: list[float]) -> list[float]:
    return list(map(sum, zip(*(_run(part, values) for part in layer["parts"]), strict=True)))


def _leaves(layer: Any, values: list[float]) -> list[float]:
    node = 0
    while node >= 0:
        node = layer["children"][node][values[layer["input"][node]] > layer["threshold"][node]]
    return [float(leaf == -1 - node) for leaf in range(len(layer["input"]) + 1)]


_LAYERS = {
    "Added": _added,
    "Conjunctions": _conjunctions,
    "KernelCodes": _kernel_codes,
    "Leaves": _leaves,
    "Linear": _linear,
    "Rectifiers": _rectifiers,
    "LogicalFeatures": _logical,
    "Indicators": _indicators,
    "ActiveWeights": _active_weights,
    "Inputs": _inputs,
    "Products": _products,
    "RadialBasis": _radial_basis,
}
