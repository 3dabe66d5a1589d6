"""Dense features: inputs or pixels, then a linear projection, then products or bumps."""

from typing import Any, NamedTuple

import numpy as np

from basisforge.features.conjunctions import Conjunctions
from basisforge.features.layers import (
    Inputs,
    Linear,
    Products,
    RadialBasis,
    Stacked,
    apply_layer,
    chained,
    unstacked,
)
from basisforge.features.rows import DenseRows, PerActionRows, Rows, add_scaled
from basisforge.features.tree import Leaves
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.transitions.frames import FrameStack, Observations
from basisforge.transitions.schema import Schema

BRIGHTEST = 255
_FRAMES_AT_ONCE = 4096


class DenseFeatures(NamedTuple):
    inputs: Inputs | Conjunctions | None  # None for plain images, whose pixels count from 0 to 1
    projection: Array | None = None  # (1, or one for each action; k; inputs)
    expansion: Products | RadialBasis | Stacked | Leaves | None = None
    dimensions: int | None = None  # the size to report, where it is not the width

    @property
    def k(self) -> int:
        if self.expansion is None and self.projection is not None:
            return self.projection.shape[1]
        return (self.expansion or self.inputs).width  # type: ignore[union-attr]

    @property
    def learned(self) -> int:
        return self.k if self.dimensions is None else self.dimensions

    def rows(self, observations: Observations) -> Rows:
        if self.inputs is None:
            assert self.projection is not None
            sets = _project_pixels(observations, self.projection)
        elif self.projection is None:
            sets = apply_layer(self.inputs, observations[:])[None]
        else:
            starts = range(0, max(len(observations), 1), _FRAMES_AT_ONCE)
            blocks = (
                apply_layer(self.inputs, observations[at : at + _FRAMES_AT_ONCE]) for at in starts
            )
            sets = np.concatenate([each @ self.projection.transpose(0, 2, 1) for each in blocks], 1)
        if len(sets) > 1:
            return PerActionRows(sets)
        return DenseRows(
            sets[0] if self.expansion is None else apply_layer(self.expansion, sets[0])
        )

    def projected(self, matrix: Array) -> "DenseFeatures":
        """Return (k, features) combinations of these features."""
        if self.expansion is not None:
            return self.followed_by(Linear(matrix.copy()))._replace(dimensions=len(matrix))
        own = matrix[None] if self.projection is None else matrix @ self.projection
        kind = np.float32 if self.inputs is None else np.float64
        return self._replace(projection=np.ascontiguousarray(own, kind), dimensions=len(matrix))

    def followed_by(self, layer: Any) -> "DenseFeatures":
        return self._replace(expansion=Stacked(self.expansion, layer) if self.expansion else layer)

    def layers(self, weights: Array) -> list[Any]:
        """Return the layers from an observation to its action values."""
        if self.projection is None:
            return [self.inputs, *unstacked(self.expansion), Linear(weights)]
        matrix = self.projection[0]
        if self.expansion is None:
            # With nothing between them, the weights fold into one row for each action.
            matrix = (weights[:, None] @ self.projection)[:, 0]
        head = [self.inputs, Linear(matrix)]
        if self.inputs is None:
            head = [Linear((matrix / BRIGHTEST).astype(np.float32))]
        return [*head, *unstacked(self.expansion), Linear(weights)] if self.expansion else head

    def actor(self, weights: Array) -> Any:
        return chained(*self.layers(weights))

    def names(self, schema: Schema) -> list[str]:
        if self.projection is None:
            names = self.inputs.names(schema)  # type: ignore[union-attr]
        else:
            names = [f"code {i + 1}" for i in range(self.projection.shape[1])]
        return self.expansion.names(names) if self.expansion else names


def _project_pixels(observations: Observations, projection: Array) -> Array:
    """Project each distinct frame once, and add up the frames of each observation."""
    if not isinstance(observations, FrameStack):
        observations = FrameStack(observations, np.arange(len(observations))[:, None])
    (sets, k, _), (used, index) = projection.shape, observations.in_use()
    matrix = projection.reshape(sets, k, index.shape[1], -1).swapaxes(1, 2) / np.float32(BRIGHTEST)
    codes = np.empty((len(used), *matrix.shape[:3]), np.float32)
    for start in range(0, len(used), _FRAMES_AT_ONCE):
        frames = observations.frames[used[start : start + _FRAMES_AT_ONCE]].astype(np.float32)
        codes[start : start + _FRAMES_AT_ONCE] = np.tensordot(frames, matrix, (1, 3))
    _add_codes(codes, index, out := np.zeros((sets, len(index), k)))
    return out


@kernel
def _add_codes(codes: Array, index: Array, out: Array) -> None:
    for own in range(len(out)):
        for row in range(len(index)):
            for part in range(index.shape[1]):
                add_scaled(1.0, codes[index[row, part], own, part], out[own, row])
