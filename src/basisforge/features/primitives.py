"""Primitive features for a set of columns: where to cut them, and how to penalise their weights."""

import math

import numpy as np

from basisforge.features.logical import Condition, LogicalFeatures, make_condition
from basisforge.features.rows import NONE
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.foundation.rounding import shortest_between
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.schema import Column, Schema

MAX_FEATURES = 5_000
_SAMPLED_ROWS, _READABLE = 200_000, 150
_MOST_WORK = 5e9


def primitive_features(transitions: Transitions, buckets: int | None = None) -> LogicalFeatures:
    """Return a feature for each bucket, category and missing value of each column."""
    if transitions.schema.image:
        raise InputError(
            "images have no binary primitives: use the learner `encoder`, or `observe: state`"
        )
    return features_for(
        transitions.schema,
        sampled_observations(transitions),
        buckets or bucket_count(transitions.schema),
    )


def bucket_count(schema: Schema) -> int:
    """Return 10, or fewer where many columns would make too many primitives to read."""
    numbers = sum(column.kind == "number" for column in schema.columns)
    return int(np.clip(_READABLE // max(numbers, 1), 3, 10))


def is_wide(schema: Schema) -> bool:
    """Say whether an observation has too many primitives to search among, as any image has."""
    each = bucket_count(schema)
    k = sum(len(column.labels[: column.common]) or each for column in schema.columns)
    return bool(schema.image) or len(schema.actions) * k**3 > _MOST_WORK


def sampled_observations(transitions: Transitions) -> Array:
    """Return the observations that steps start from, evenly thinned if there are very many."""
    return transitions.observations[transitions.state[spaced(len(transitions), _SAMPLED_ROWS)]]


def check_size(features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(
            f"this would take more than the limit of {MAX_FEATURES:,} features. Leave columns "
            "out, group their labels, or choose a smaller basis."
        )


def features_for(schema: Schema, seen: Array, buckets: int) -> LogicalFeatures:
    """Cut each column where the schema says, or else at the quantiles of the values seen."""
    edges = [_edges(c, values, buckets) for c, values in zip(schema.columns, seen.T, strict=True)]
    gaps = np.isnan(seen).any(axis=0)
    first = np.cumsum([0, *(np.array([len(row) - 1 for row in edges]) + gaps)], dtype=np.int32)
    check_size(first[-1])
    padded = np.full((len(edges), max(map(len, edges))), np.inf)
    for row, column_edges in zip(padded, edges, strict=True):
        row[: len(column_edges)] = column_edges
    missing = np.where(gaps, first[1:] - 1, NONE).astype(np.int32)
    return LogicalFeatures(padded, first, missing, np.empty((0, 7), np.int32))


def operands(features: LogicalFeatures, schema: Schema, thresholds: bool) -> list[Condition]:
    """Return what rules are built from: each bucket, and optionally `x < c` and `x >= c`."""
    nodes = set()
    for place, column in enumerate(schema.columns):
        nodes |= {make_condition(place, f, f) for f in range(*features.first[place : place + 2])}
        if thresholds and column.kind == "number":
            span = features.buckets(place)
            nodes |= {make_condition(place, span[0], cut - 1) for cut in span[1:]}
            nodes |= {make_condition(place, cut, span[-1]) for cut in span[1:]}
    return sorted(nodes)


def roughness(features: LogicalFeatures, schema: Schema) -> Array:
    """Return the matrix whose quadratic form sums squared steps between neighbouring buckets."""
    matrix = np.zeros((features.k, features.k))
    for place, column in enumerate(schema.columns):
        if column.kind == "number":
            span = features.buckets(place)
            steps = np.diff(np.eye(len(span)), axis=0)
            matrix[span.start : span.stop, span.start : span.stop] = steps.T @ steps
    return matrix


def _edges(column: Column, values: Array, buckets: int) -> list[float]:
    if column.kind != "number":
        return list(range(len(column.labels[: column.common]) + 1))
    cuts = quantile_cuts(values, buckets) if column.cuts is None else column.cuts
    return [-math.inf, *cuts, math.inf]


def quantile_cuts(values: Array, buckets: int) -> list[float]:
    """Return cuts into buckets of about equal counts, or a bucket for each of a few values."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    above = np.arange(1, len(distinct))
    if len(distinct) > buckets:
        shares = np.cumsum(counts)[:-1] / counts.sum()
        above = np.unique([np.abs(shares - i / buckets).argmin() + 1 for i in range(1, buckets)])
    return [shortest_between(float(distinct[i - 1]), float(distinct[i])) for i in above]
