"""Products with the raw feature matrices A and A′, which are never written out.

An observation is a few rows of a table of parts (an image's frames, or one row of inputs). So a
block of A is a sparse selection of those rows, and its zero blocks have no place at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from basisforge.features.bases import table_inputs
from basisforge.features.dense import BRIGHTEST
from basisforge.features.layers import Inputs, apply_layer
from basisforge.foundation.arrays import Array
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack, Observations


class Block(NamedTuple):
    """Some observations' raw features: `selection @ block_diag(*parts)`."""

    parts: list[Array]
    selection: sparse.csr_array

    def cross(self, other: "Block") -> Callable[[Array], Array]:
        """Return the function from W to other′ · self · W, whose cost ignores repeated frames."""
        counts = (other.selection.T @ self.selection).tocsr()
        return lambda matrix: other._from_parts(counts @ self._to_parts(matrix))

    def times(self, matrix: Array) -> Array:
        return self.selection @ self._to_parts(matrix)

    def transposed_times(self, matrix: Array) -> Array:
        return self._from_parts(self.selection.T @ matrix)

    def squared_norm(self) -> float:
        lengths = np.concatenate([np.einsum("ij,ij->i", part, part) for part in self.parts])
        return float((self.selection @ lengths).sum(dtype=np.float64))

    def _to_parts(self, matrix: Array) -> Array:
        pieces = np.split(matrix.astype(self.parts[0].dtype), len(self.parts))
        return np.vstack([part @ piece for part, piece in zip(self.parts, pieces, strict=True)])

    def _from_parts(self, sums: Array) -> Array:
        pieces = np.split(
            sums.astype(self.parts[0].dtype), np.cumsum([len(p) for p in self.parts])[:-1]
        )
        return np.vstack([part.T @ piece for part, piece in zip(self.parts, pieces, strict=True)])


class RawFeatures(NamedTuple):
    """How observations become raw features: scaled inputs, or the pixels that are ever lit."""

    inputs: Inputs | None
    lit: Array  # a flag for each value of a part
    parts: int
    brightest: float = BRIGHTEST  # the pixel value that counts as 1

    @classmethod
    def of(cls, transitions: Transitions) -> "RawFeatures":
        if isinstance(seen := transitions.observations, FrameStack):
            peaks = seen.frames.max(axis=0)
            return cls(None, peaks > 0, seen.index.shape[1], float(peaks.max()) or 1)
        inputs = table_inputs(transitions)
        return cls(inputs, np.ones(inputs.width, bool), 1)

    @property
    def width(self) -> int:
        return self.parts * int(self.lit.sum())

    def block(self, observations: Observations, rows: Array) -> Block:
        if not isinstance(observations, FrameStack):
            return Block(
                [apply_layer(self.inputs, observations[rows])],
                sparse.eye_array(len(rows), format="csr"),
            )
        parts, places, held = [], [], 0
        for index in observations.index[rows].T:
            used, place = np.unique(index, return_inverse=True)
            parts.append(
                observations.frames[used].compress(self.lit, axis=1) / np.float32(self.brightest)
            )
            places.append(place + held)
            held += len(used)
        columns = np.column_stack(places).ravel()
        entries = np.ones(len(columns), np.float32), columns, np.arange(len(rows) + 1) * self.parts
        return Block(parts, sparse.csr_array(entries, (len(rows), held)))

    def projection(self, directions: Array) -> Array:
        """Return (..., k, all values) from (..., width, k), with zeros at the pixels left out."""
        full = np.zeros(
            (*directions.shape[:-2], directions.shape[-1], self.parts * len(self.lit)),
            np.float64 if self.inputs else np.float32,
        )
        full[..., np.tile(self.lit, self.parts)] = directions.swapaxes(-1, -2) * (
            BRIGHTEST / self.brightest
        )
        return full
