"""Compiled steps from one vector to another. Dense features and their actors are chains of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from basisforge.features.rows import dot
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, inlined, kernel, summing
from basisforge.transitions.schema import Schema

CONSTANT, NUMBER, LABEL, MISSING = range(4)


@compiled_methods
class Inputs(NamedTuple):
    """Columns as numbers: a constant, scaled numbers, and a flag for each label or gap."""

    kind: Array
    column: Array
    centre: Array  # for a label, its index
    scale: Array
    limit: float  # a scaled number is held within this distance of zero

    @property
    def width(self) -> int:
        return len(self.kind)

    def only(self, kept: Array) -> "Inputs":
        return Inputs._make((*(field[kept] for field in self[:4]), self.limit))

    def names(self, schema: Schema) -> list[str]:
        names = []
        for kind, place, centre in zip(self.kind, self.column, self.centre, strict=True):
            column = schema.columns[place]
            label = column.labels[int(centre)] if kind == LABEL else ""
            forms = "constant", column.name, f"{column.name} = {label}", f"{column.name} is missing"
            names.append(forms[kind])
        return names

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        for i in range(len(out)):
            kind, value = self.kind[i], observation[self.column[i]]
            if kind == CONSTANT:
                out[i] = 1.0
            elif value != value or kind == MISSING:
                out[i] = value != value and kind == MISSING
            elif kind == LABEL:
                out[i] = value == self.centre[i]
            else:
                out[i] = min(max((value - self.centre[i]) / self.scale[i], -self.limit), self.limit)


@compiled_methods
class Linear(NamedTuple):
    matrix: Array  # (out, in)

    @property
    def width(self) -> int:
        return len(self.matrix)

    def names(self, inputs: list[str]) -> list[str]:
        return [f"code {i + 1}" for i in range(self.width)]

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        for i in range(len(out)):
            out[i] = dot(self.matrix[i], observation)


@compiled_methods
class Products(NamedTuple):
    factors: Array  # (out, degree): the inputs to multiply, with -1 in unused places
    centre: Array  # (in,) taken from each input first

    @property
    def width(self) -> int:
        return len(self.factors)

    def names(self, inputs: list[str]) -> list[str]:
        return [" × ".join(inputs[i] for i in row if i >= 0) or "constant" for row in self.factors]

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        for i in range(len(out)):
            product = 1.0
            for factor in self.factors[i]:
                if factor >= 0:
                    product *= observation[factor] - self.centre[factor]
            out[i] = product


@compiled_methods
class RadialBasis(NamedTuple):
    """Gaussian radial basis functions, after the first `kept` inputs."""

    centres: Array  # (bumps, in)
    sharpness: Array  # (in,) the weight of each squared distance
    kept: int

    @classmethod
    def arranged(cls, centres: Array, sharpness: Array, kept: int) -> "RadialBasis":
        """Lay the centres out by input, so that vector instructions run along the bumps."""
        return cls(np.asfortranarray(centres), sharpness, kept)

    @property
    def width(self) -> int:
        return self.kept + len(self.centres)

    def names(self, inputs: list[str]) -> list[str]:
        return [*inputs[: self.kept], *(f"bump {i + 1}" for i in range(len(self.centres)))]

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        for i in range(self.kept):
            out[i] = observation[i]
        bumps = out[self.kept :]
        for i in range(len(bumps)):
            bumps[i] = 0
        for j in range(len(observation)):
            sharpness, value = self.sharpness[j], observation[j]
            for i in range(len(bumps)):
                bumps[i] += sharpness * (value - self.centres[i, j]) ** 2
        for i in range(len(bumps)):
            bumps[i] = _decay(bumps[i])


@inlined
def _decay(distance: float) -> float:
    """Return exp(-distance) to within 1e-13. Unlike `math.exp`, it compiles to vector code."""
    x = min(distance, 100.0) / -256
    root = 1.0
    for order in range(9, 0, -1):
        root = 1 + root * x * (1 / order)
    for _ in range(8):
        root *= root
    return root


@compiled_methods
class Rectifiers(NamedTuple):
    """A constant, and a hidden layer of a network."""

    matrix: Array  # (units, in)
    bias: Array

    @property
    def width(self) -> int:
        return 1 + len(self.bias)

    def names(self, inputs: list[str]) -> list[str]:
        return ["constant", *(f"unit {i + 1}" for i in range(len(self.bias)))]

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        out[0] = 1
        for i in range(len(self.bias)):
            out[1 + i] = max(self.bias[i] + dot(self.matrix[i], observation), 0)


@compiled_methods
class KernelCodes(NamedTuple):
    """Codes that are linear in each part's Gaussian similarities to some centres."""

    centres: Array  # (centres, numbers of a part)
    sharpness: float
    encoder: Array  # (centres, codes of a part)
    parts: int

    @property
    def width(self) -> int:
        return self.parts * self.encoder.shape[1]

    def names(self, inputs: list[str]) -> list[str]:
        return [f"code {i + 1}" for i in range(self.width)]

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        size, codes = self.centres.shape[1], self.encoder.shape[1]
        for i in range(len(out)):
            out[i] = 0
        for part in range(self.parts):
            own = observation[part * size : (part + 1) * size]
            for centre in range(len(self.centres)):
                near = math.exp(-self.sharpness * _squared_distance(own, self.centres[centre]))
                for code in range(codes):
                    out[part * codes + code] += near * self.encoder[centre, code]


@summing
def _squared_distance(one: Array, other: Array) -> float:
    total = 0.0
    for i in range(len(one)):
        total += (one[i] - other[i]) ** 2
    return total


class Stacked(NamedTuple):
    """One layer on another, as they are stored."""

    lower: Any
    upper: Any

    @property
    def width(self) -> int:
        return self.upper.width

    def names(self, inputs: list[str]) -> list[str]:
        return self.upper.names(self.lower.names(inputs))


def unstacked(layer: Any) -> list[Any]:
    if isinstance(layer, Stacked):
        return [*unstacked(layer.lower), *unstacked(layer.upper)]
    return [] if layer is None else [layer]


@compiled_methods
class Chained(NamedTuple):
    first: Any
    between: Array
    second: Any

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        self.first.values(observation, self.between)
        self.second.values(self.between, out)


def chained(*layers: Any) -> Any:
    """Return one layer that applies these in turn."""
    first, *rest = layers
    return Chained(first, np.empty(first.width), chained(*rest)) if rest else first


def apply_layer(layer: Any, rows: Array) -> Array:
    if isinstance(layer, Stacked):
        return apply_layer(layer.upper, apply_layer(layer.lower, rows))
    out = np.empty((len(rows), layer.width))
    _apply(layer, np.ascontiguousarray(rows, np.float64), out)
    return out


@kernel
def _apply(layer: Any, rows: Array, out: Array) -> None:
    for row in range(len(rows)):
        layer.values(rows[row], out[row])
