"""A policy for a log that has more actions than it learned from."""

from dataclasses import replace

import numpy as np

from basisforge.features.dense import DenseFeatures
from basisforge.foundation.arrays import Array
from basisforge.policy.linear import Policy
from basisforge.policy.support import Support
from basisforge.transitions.schema import Schema


def widened(policy: Policy, schema: Schema) -> Policy:
    """Return the policy for a schema whose further actions come last. It never takes those."""
    known = len(policy.weights)
    if len(schema.actions) == known:
        return replace(policy, schema=schema)

    def padded(rows: Array, value: float = 0) -> Array:
        further = np.full((len(schema.actions) - known, *rows.shape[1:]), value, rows.dtype)
        return np.concatenate([rows, further])

    support = policy.support or Support(None, np.zeros((known, 0)), np.ones(known), 0.0)
    support = support._replace(weights=padded(support.weights), offset=padded(support.offset, -1e9))
    features = policy.features
    if isinstance(features, DenseFeatures) and features.projection is not None:
        if len(features.projection) > 1:
            features = features._replace(projection=padded(features.projection))
    weights = padded(policy.weights)
    return replace(policy, schema=schema, features=features, weights=weights, support=support)
