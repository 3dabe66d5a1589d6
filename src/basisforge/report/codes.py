"""An encoder's codes: what each responds to, and how well they predict beside fixed ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import KernelCodes, unstacked
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced, stream
from basisforge.learners.encoder.bellman import fixed_codes
from basisforge.learners.encoder.components import Components
from basisforge.policy.learned import LearnedPolicy
from basisforge.simulation.model_errors import Expected, LinearModel
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import take

_STEPS, _COMPONENTS = 5_000, 200


def codes_of(policy: LearnedPolicy) -> DenseFeatures | None:
    """Return an encoder of images without the products or the network that follow it."""
    features = policy.features
    if (
        not policy.schema.image
        or policy.method != "encoder"
        or not isinstance(features, DenseFeatures)
    ):
        return None
    assert features.projection is not None
    kernel: Any = next(
        (x for x in unstacked(features.expansion) if isinstance(x, KernelCodes)), None
    )
    return features._replace(projection=features.projection[:1], expansion=kernel)


def responses(codes: DenseFeatures, sample: Transitions) -> Array:
    """Return each code's covariance with each pixel (Haufe and others, 2014), in any lift."""
    seen = take(sample.observations, sample.state[spaced(len(sample), _STEPS)])
    values = codes.rows(seen).dense()
    return (values - values.mean(axis=0)).T.astype(np.float32) @ seen[:]


def code_errors(codes: DenseFeatures, sample: Transitions) -> Iterator[dict[str, Any]]:
    """Yield the paper's two errors on held-out episodes, each as a share of what is predicted."""
    sample, rng = sample.thinned(4 * _STEPS), stream(0, "codes")
    held_out = sample.folds(2, rng) == 0
    if held_out.all():
        return
    pixels = Components.of(sample, max(_COMPONENTS, codes.k), rng).features()
    k = min(codes.k, pixels.k)
    rivals = {"PCA": "pca", "Random projection": "random"}
    rivals_codes = {
        name: fixed_codes(pixels, sample, kind, k, rng) for name, kind in rivals.items()
    }
    for name, each in {"The encoder": codes, **rivals_codes}.items():
        values = _whitened(each.rows(sample.observations).dense())
        terms = np.pad(values[sample.state], ((0, 0), (1, 0)), constant_values=1)
        terms = (
            np.eye(len(sample.schema.actions))[sample.actions, :, None] * terms[:, None]
        ).reshape(len(terms), -1)
        steps = (
            terms,
            values[sample.next_state] * ~sample.terminated[:, None],
            sample.rewards,
            np.ones(len(sample)),
        )
        fitting, checking = (Expected(*(x[rows] for x in steps)) for rows in (~held_out, held_out))
        model = LinearModel.fitted(fitting)
        yield {
            "name": name,
            "k": each.k,
            "reward": _share(model.reward_error(checking), checking.rewards),
            "feature": _share(model.feature_error(checking), checking.next_features),
        }


def _whitened(values: Array) -> Array:
    """A feature error would otherwise depend on the codes' scales."""
    left, sizes, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    return left[:, sizes >= 1e-4 * sizes[0]] * len(values) ** 0.5


def _share(errors: Array, targets: Array) -> float | None:
    spread = np.mean((targets - targets.mean(axis=0)) ** 2)
    return float(np.sqrt(np.mean(errors**2) / spread)) if spread > 1e-12 else None
