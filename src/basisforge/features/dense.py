"""Dense features: inputs or pixels, then a linear projection, then products or bumps."""

from typing import Any, NamedTuple

import numpy as np

from basisforge.features.layers import Bumps, Inputs, Linear, Products, apply_layer, chained
from basisforge.features.rows import DenseRows, PerActionRows, Rows
from basisforge.foundation.arrays import Array
from basisforge.transitions.frames import FrameStack, Observations
from basisforge.transitions.schema import Schema

BRIGHTEST = 255
_FRAMES_AT_ONCE = 4096


class DenseFeatures(NamedTuple):
    inputs: Inputs | None  # None for images, whose pixels count from 0 to 1
    projection: Array | None = None  # (1, or one for each action; k; inputs)
    expansion: Products | Bumps | None = None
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
        else:
            sets = apply_layer(self.inputs, observations[:])[None]
            if self.projection is not None:
                sets = sets @ self.projection.transpose(0, 2, 1)
        if len(sets) > 1:
            return PerActionRows(sets)
        return DenseRows(
            sets[0] if self.expansion is None else apply_layer(self.expansion, sets[0])
        )

    def layers(self, weights: Array) -> list[Any]:
        """Return the layers from an observation to its action values."""
        if self.projection is None:
            return [*filter(None, (self.inputs, self.expansion)), Linear(weights)]
        # Where nothing lies between them, the weights fold into one row for each action.
        matrix = (
            self.projection[0] if self.expansion else (weights[:, None] @ self.projection)[:, 0]
        )
        head = (
            [self.inputs, Linear(matrix)]
            if self.inputs
            else [Linear((matrix / BRIGHTEST).astype(np.float32))]
        )
        return [*head, self.expansion, Linear(weights)] if self.expansion else head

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
    sets, k, _ = projection.shape
    out, parts = np.zeros((sets, len(observations), k)), observations.index.shape[1]
    matrices = np.split(projection.reshape(sets * k, -1).T / np.float32(BRIGHTEST), parts)
    for index, matrix in zip(observations.index.T, matrices, strict=True):
        used, place = np.unique(index, return_inverse=True)
        pieces = np.array_split(used, len(used) // _FRAMES_AT_ONCE + 1)
        codes = np.vstack(
            [observations.frames[piece].astype(np.float32) @ matrix for piece in pieces]
        )
        for total, own in zip(out, np.split(codes, sets, axis=1), strict=True):
            total += own[place]
    return out
