"""The principal components of an image's parts, which all parts share."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from basisforge.features.dense import BRIGHTEST, DenseFeatures
from basisforge.foundation.arrays import Array
from basisforge.learners.encoder.spectrum import truncated_spectrum
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack

_MOST_FRAMES = 5_000


class Components(NamedTuple):
    directions: Array  # (size, pixels of a part), for pixels that count from 0 to 1
    variances: Array
    parts: int

    @classmethod
    def of(cls, sample: Transitions, size: int, rng: np.random.Generator) -> "Components":
        seen = sample.observations
        assert isinstance(seen, FrameStack)
        shown = seen.index[sample.state].ravel()
        frames = seen.frames[rng.permutation(shown)[:_MOST_FRAMES]] / np.float32(BRIGHTEST)
        frames -= frames.mean(axis=0)
        width = frames.shape[1]
        directions, values = truncated_spectrum(
            lambda basis: frames.T @ (frames @ basis.astype(np.float32)),
            width,
            min(size, width),
            rng,
        )
        kept = max(np.count_nonzero(values), 1)
        variances = (values[:kept] ** 2 / len(frames)).clip(1e-30)
        return cls(directions[:, :kept].T, variances, seen.index.shape[1])

    def scaled(self, power: float, total: float) -> "Components":
        """Return them times a power of their variances, and then with that `total` variance."""
        scales = (self.variances + 1e-3 * self.variances[0]) ** power
        scales *= (total / (self.variances @ scales**2)) ** 0.5
        return Components(self.directions * scales[:, None], self.variances * scales**2, self.parts)

    def features(self) -> DenseFeatures:
        matrix = linalg.block_diag(*[self.directions] * self.parts)
        return DenseFeatures(None, matrix[None].astype(np.float32))
