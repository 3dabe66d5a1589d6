"""A predictive code for each part of an observation, and the products of those codes.

Features that are linear in several images add one term for each image, so they cannot express how
the images interact. Products can, once each image is reduced to the few numbers that matter.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from basisforge.features.bases import products
from basisforge.features.dense import DenseFeatures
from basisforge.features.layers import Products
from basisforge.foundation.arrays import Array
from basisforge.learners.encoder.raw import Block, RawFeatures
from basisforge.learners.encoder.spectrum import truncated_spectrum
from basisforge.transitions.data import Transitions

_RANK, _MOST_CODES = 128, 12
# Whitening is nearly complete: shrinking toward the pixels would leave handwriting in the codes.
_VARIANCE_FLOOR = 1e-5
_WEAKEST = 0.04  # of the strongest code's covariance


class Part(NamedTuple):
    """One part of every step's observation and of its successor, in some linear coordinates."""

    table: Array  # (distinct parts, size)
    now: sparse.csr_array  # (steps, distinct parts)
    after: sparse.csr_array  # the same, with empty rows after a terminal step
    directions: Array  # (values of a part, size)

    def mapped(self, matrix: Array) -> "Part":
        return self._replace(table=self.table @ matrix, directions=self.directions @ matrix)

    def mean(self) -> Array:
        return self.now.mean(axis=0) @ self.table


def part_codes(
    transitions: Transitions, raw: RawFeatures, held_out: Array, rng: np.random.Generator
) -> list[Part]:
    """Return, for each part, the directions whose predictions carry over to the held-out steps."""
    whitened, targets = zip(
        *(_whitened(*view, transitions, rng) for view in _views(transitions, raw)), strict=True
    )
    drafts = [_predictive(part, targets, transitions, held_out, False) for part in whitened]
    # Predicting the draft codes, and not the pixels, ignores what is mere noise in the next image.
    return [_predictive(part, drafts, transitions, held_out, True) for part in whitened]


def product_features(codes: list[Part], raw: RawFeatures) -> DenseFeatures:
    sizes = [part.table.shape[1] for part in codes]
    directions = linalg.block_diag(*(part.directions for part in codes))
    expansion = products_across(sizes, np.concatenate([part.mean() for part in codes]))
    return DenseFeatures(raw.inputs, raw.projection(directions[None]), expansion, sum(sizes))


def products_across(sizes: Sequence[int], means: Array) -> Products:
    """Return the parts' codes, and their products across parts, or within the only one."""
    groups = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    terms = [
        term
        for size in range(3)
        for term in (
            itertools.combinations_with_replacement(groups[0], size)
            if len(groups) == 1
            else itertools.chain(
                *itertools.starmap(itertools.product, itertools.combinations(groups, size))
            )
        )
    ]
    return products(terms, means)


def _views(transitions: Transitions, raw: RawFeatures) -> list[tuple[Array, sparse.csr_array]]:
    block = raw.block(transitions.observations, np.arange(len(transitions.observations)))
    ends = np.cumsum([0, *map(len, block.parts)])
    return [
        (part, block.selection[:, a:b])
        for part, a, b in zip(block.parts, ends, ends[1:], strict=False)
    ]


def _whitened(
    values: Array, selection: sparse.csr_array, transitions: Transitions, rng: np.random.Generator
) -> tuple[Part, Part]:
    """Return a part in coordinates of about unit variance, and in its own with a total of one."""
    now = selection[transitions.state]
    after = sparse.diags_array(1.0 * ~transitions.terminated) @ selection[transitions.next_state]
    block, width = Block([values], now), values.shape[1]
    directions, singular = truncated_spectrum(block.cross(block), width, min(_RANK, width), rng)
    directions = directions[:, singular > 0]
    part = Part(values @ directions.astype(values.dtype), now, after, directions)
    variances, rotation = np.linalg.eigh(_covariance(part.table, now, part.table, now))
    variances, part = variances.clip(0), part.mapped(rotation)
    total = variances.sum() or 1
    return part.mapped(np.diag((variances + _VARIANCE_FLOOR * total) ** -0.5)), part.mapped(
        np.eye(len(variances)) / total**0.5
    )


def _covariance(
    left: Array, left_rows: sparse.csr_array, right: Array, right_rows: sparse.csr_array
) -> Array:
    count = max(left_rows.shape[0], 1)
    means = left_rows.sum(axis=0) @ left / count, right_rows.sum(axis=0) @ right / count
    if count < min(len(left), len(right)):  # few steps, as each of many actions has
        return (left_rows @ left).T @ (right_rows @ right) / count - np.outer(*means)
    return left.T @ ((left_rows.T @ right_rows) @ right) / count - np.outer(*means)


def _covariances(part: Part, targets: Sequence[Part], data: Transitions, steps: Array) -> Array:
    """Return a part's covariance with what follows each action, and with what came before it."""
    rewards = (
        data.rewards[:, None] / (data.rewards.std() or 1),
        sparse.eye_array(len(data), format="csr"),
    )
    ahead = [*((target.table, target.after) for target in targets), rewards]
    views = [
        (data.actions == action, part.now, ahead) for action in range(len(data.schema.actions))
    ]
    views.append((~data.terminated, part.after, [(target.table, target.now) for target in targets]))
    blocks = []
    for chosen, own, others in views:
        rows = np.flatnonzero(chosen & steps)
        weight = (len(rows) / max(steps.sum(), 1)) ** 0.5
        blocks += [weight * _covariance(part.table, own[rows], t, s[rows]) for t, s in others]
    return np.hstack(blocks)


def _predictive(
    part: Part, targets: Sequence[Part], data: Transitions, held_out: Array, final: bool
) -> Part:
    fitted, checked = (_covariances(part, targets, data, steps) for steps in (~held_out, held_out))
    left, strengths, right = np.linalg.svd(fitted, full_matrices=False)
    # A prediction lowers the held-out error if over half of its covariance shows there too.
    useful = np.diag(left.T @ checked @ right.T) > strengths / 2
    count = np.clip(np.sum(useful & (strengths > _WEAKEST * strengths[0])), 1, _MOST_CODES)
    if final:
        pooled = fitted + held_out.mean() * (checked - fitted)
        left, strengths, _ = np.linalg.svd(pooled, full_matrices=False)
    return part.mapped(left[:, :count] * np.sqrt(strengths[:count] / (strengths[0] or 1)))
