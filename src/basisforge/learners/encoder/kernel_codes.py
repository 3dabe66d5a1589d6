"""The predictive objective on a kernel lift: what in a picture lasts from one step to the next.

Each part is lifted to its Gaussian similarities with sampled centres (Nyström's method). Canonical
correlation with the same part a step later then keeps what it shows, and drops how it was drawn.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from basisforge.features.bases import averaged_centres
from basisforge.features.dense import BRIGHTEST, DenseFeatures
from basisforge.features.layers import KernelCodes, Stacked
from basisforge.foundation.arrays import Array
from basisforge.learners.encoder.components import Components
from basisforge.learners.encoder.parts import products_across
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack

_COMPONENTS, _CENTRES, _MOST_CODES, _MOST_PAIRS = 40, 1_000, 16, 60_000
_PAIRS_A_CENTRE = 30
_SHARPNESS = 4.0  # over the mean squared distance
_SHRINKAGE = 0.1  # of the mean variance
_BLOCK = 4_000  # frames


def is_redrawn(sample: Transitions) -> bool:
    """Say whether most of a part's variance is new at each step, which is what this lift drops."""
    going = np.flatnonzero(~sample.terminated)
    going = going[:: len(going) // _CENTRES + 1]
    before, after = (
        sample.observations[rows[going]].astype(np.float32)
        for rows in (sample.state, sample.next_state)
    )
    return len(going) > 1 and bool(
        np.mean((after - before) ** 2) > np.var([before, after], axis=(0, 1)).mean()
    )


def kernel_features(sample: Transitions, rng: np.random.Generator) -> DenseFeatures | None:
    """Return the codes and their products, or None where nothing follows a step to predict."""
    seen = sample.observations
    assert isinstance(seen, FrameStack)
    going = np.flatnonzero(~sample.terminated)
    if len(going) < 2 * _MOST_CODES or sample.unit_count < sample.min_episodes:
        return None
    going = going[:: len(going) * seen.index.shape[1] // _MOST_PAIRS + 1]
    used, pairs = np.unique_inverse(seen.index[[sample.state[going], sample.next_state[going]]])
    components = Components.of(sample, _COMPONENTS, rng).scaled(0, 1)
    directions = (components.directions.T / BRIGHTEST).astype(np.float32)
    blocks = np.array_split(used, len(used) // _BLOCK + 1)
    points = np.vstack([seen.frames[block] @ directions for block in blocks]).astype(float)
    centres = _centres(sample, going, points, pairs[0], rng)
    # The components' variances add up to 1, so two points are 2 apart on average, squared.
    lifted = np.exp(-_SHARPNESS / 2 * cdist(points, centres, "sqeuclidean"))
    encoder, mean = _canonical(lifted, pairs[0].ravel(), pairs[1].ravel())
    parts, size = components.parts, encoder.shape[1]
    products = products_across([size] * parts, np.tile(mean @ encoder, parts))
    codes = KernelCodes(centres, _SHARPNESS / 2, encoder, parts)
    return components.features()._replace(
        expansion=Stacked(codes, products), dimensions=codes.width
    )


def _centres(
    sample: Transitions, steps: Array, points: Array, shown: Array, rng: np.random.Generator
) -> Array:
    """Return some of the points, or for a log the means of those of several episodes."""
    seeds = points[rng.permutation(len(points))[: min(_CENTRES, shown.size // _PAIRS_A_CENTRE)]]
    few = slice(None, None, shown.size // (5 * _CENTRES) + 1)
    units = np.repeat(sample.units[steps[few]], shown.shape[1])
    centres = averaged_centres(seeds, points[shown[few].ravel()], units, sample.min_episodes)
    return np.unique(centres, axis=0) if len(centres) else points.mean(axis=0, keepdims=True)


def _canonical(lifted: Array, before: Array, after: Array) -> tuple[Array, Array]:
    """Return the directions up to the widest gap among their correlations, and the mean row."""
    pairs = sparse.coo_array(
        (np.full(len(before), 0.5 / len(before)), (before, after)), (len(lifted),) * 2
    )
    pairs = (pairs + pairs.T).tocsr()
    shares = pairs.sum(axis=1)
    lifted -= (mean := shares @ lifted)
    own = lifted.T @ (lifted * shares[:, None])
    own += (_SHRINKAGE * np.trace(own) / len(own) + 1e-12) * np.eye(len(own))
    leading = max(len(own) - _MOST_CODES - 1, 0), len(own) - 1
    values, vectors = linalg.eigh(lifted.T @ (pairs @ lifted), own, subset_by_index=leading)
    values = np.abs(values[::-1]).clip(1e-3)
    count = 2 + np.argmax(values[1:-1] / values[2:]) if len(values) > 2 else 1
    return np.ascontiguousarray(vectors[:, ::-1][:, :count]), mean
