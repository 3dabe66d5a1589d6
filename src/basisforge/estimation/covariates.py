"""The numbers that stand for an observation in the models behind an estimate."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.special import fdtrc, ndtri

from basisforge.features.bases import table_inputs
from basisforge.features.layers import apply_layer
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack

_MOST_INPUTS, _COMPONENTS, _MOST_FRAMES = 64, 16, 2_000
_SPARSE = 0.05  # of the entries, below which a sparse product is the quicker
_ROWS_SCREENED, _ROWS_CUT, _LEVEL = 20_000, 2_000, 0.05
_CACHED_NUMBERS, _LEAST_ROWS = 100_000, 128  # in a block of rows
_LEAST_SHARE = 0.01  # of the rewards' variance, below which a level changes no estimate


def covariates(data: Transitions, outcomes: Array, folds: Array) -> Array:
    """Return a row of scaled numbers for each observation.

    A wide table keeps the inputs that predict the action or one of the steps' `outcomes` (double
    selection), and a ridge index of all inputs for each of those, which carries many weak effects.
    """
    if isinstance(data.observations, FrameStack):
        return _components(data.observations)
    inputs = table_inputs(data)
    if inputs.width == 1:
        return np.zeros((len(data.observations), 1))
    values = apply_layer(inputs.only(np.arange(1, inputs.width)), data.observations)
    if values.shape[1] <= _MOST_INPUTS:
        return values
    steps = spaced(len(data), _ROWS_SCREENED)
    common = np.argsort(-np.bincount(data.actions), kind="stable")[:_COMPONENTS]
    taken = 1.0 * (data.actions[steps, None] == common)
    plain = standardised(np.column_stack([outcomes[steps], taken]))
    effects = standardised(plain[:, :1] * (taken - taken.mean(axis=0)))
    seen, fold = values[data.state[steps]], folds[data.state[steps]]
    kept = strongest_inputs(seen, np.column_stack([plain, effects]), _MOST_INPUTS)
    indices = np.empty((len(values), plain.shape[1]))
    seen = seen.astype(np.float32)  # which is enough under so large a ridge
    if np.mean(seen[spaced(len(seen), _LEAST_ROWS)] != 0) < _SPARSE:
        seen = sparse.csr_array(seen != 0).multiply(seen).tocsr()
    grams = [_gram(seen[fold == each]) for each in range(folds.max() + 1)]
    total = sum(grams, np.eye(values.shape[1], dtype=np.float32) * values.shape[1])
    for each, own in enumerate(grams):
        factor = linalg.cho_factor((total - own).T, overwrite_a=True, check_finite=False)
        sums = seen.T @ (plain * (fold != each)[:, None]).astype(np.float32)
        weights = linalg.cho_solve(factor, sums, check_finite=False)
        indices[folds == each] = (values @ weights)[folds == each]
    # An index that predicts nothing out of fold would only be noise.
    useful = (standardised(indices[data.state[steps]]) * plain).sum(axis=0) > 3 * len(steps) ** 0.5
    chosen = np.column_stack([values[:, kept], standardised(indices[:, useful])])
    return chosen if chosen.size else np.zeros((len(values), 1))


def _gram(rows: Any) -> Array:
    return (rows.T @ rows).toarray() if sparse.issparse(rows) else rows.T @ rows


def strongest_inputs(values: Array, targets: Array, most: int) -> Array:
    """Return the inputs that some standardised target depends on."""
    scores, bar = input_scores(values, targets)
    order = np.argsort(-scores, kind="stable")[:most]
    return np.sort(order[scores[order] > bar])


def input_scores(values: Array, targets: Array) -> tuple[Array, float]:
    """Return each input's largest z-score with a standardised target, and Bonferroni's bar.

    Each input is tried as it is and cut at its quartiles, so that a bend or a bump shows too.
    """
    flags = ((values == 0) | (values == 1)).all(axis=0)
    ordered = np.sort(values[spaced(len(values), _ROWS_CUT)][:, ~flags], axis=0)
    cuts = ordered[[(len(ordered) - 1) * quarter // 4 for quarter in (1, 2, 3)]]
    plain, squares = np.zeros((2, values.shape[1], 1 + 2 * targets.shape[1]))
    steps = np.zeros((len(cuts), cuts.shape[1], plain.shape[1]))
    rows = max(_CACHED_NUMBERS // values.shape[1], _LEAST_ROWS)
    for start in range(0, len(values), rows):
        block, own = values[start : start + rows], targets[start : start + rows]
        powers = np.hstack([np.ones((len(own), 1)), own, own**2])
        numbers = block[:, ~flags] if flags.any() else block
        plain += block.T @ powers
        squares[~flags] += (numbers**2).T @ powers
        for sums, cut in zip(steps, cuts, strict=True):
            sums += (numbers > cut).astype(float).T @ powers
    squares[flags] = plain[flags]
    totals = np.r_[len(targets), targets.sum(axis=0), np.sum(targets**2, axis=0)]
    scores = _z_scores(plain, squares, totals)
    scores[~flags] = np.max([scores[~flags], *(_z_scores(s, s, totals) for s in steps)], axis=0)
    return scores, -ndtri(_LEVEL / 2 / (4 * len(scores) * targets.shape[1]))


def _z_scores(plain: Array, squares: Array, totals: Array) -> Array:
    """Return each input's largest score, robust to uneven noise.

    The arguments sum 1, the targets and their squares: times each input, its square, and 1.
    """
    targets, noises = slice(1, len(totals) // 2 + 1), slice(len(totals) // 2 + 1, None)
    means = plain[:, :1] / totals[0]
    spreads = squares - 2 * means * plain + means**2 * totals
    noise = np.maximum(spreads[:, noises], spreads[:, :1].clip(1e-12))
    return np.abs((plain - means * totals)[:, targets] / noise**0.5).max(axis=1)


def episode_levels(data: Transitions, residuals: Array) -> Array | None:
    """Return each step's episode's mean residual, if episodes differ by more than chance.

    A person's unrecorded level would otherwise pass for a lasting effect of their recent rewards.
    As a covariate (Mundlak, 1978) it holds that level fixed.
    """
    lengths, spare = np.bincount(data.episode), len(data) - data.episodes
    levels = (np.bincount(data.episode, residuals) / lengths)[data.episode]
    within = np.sum((residuals - levels) ** 2) / spare
    between = np.sum((levels - levels.mean()) ** 2) / max(data.episodes - 1, 1)
    material = (between - within) / lengths.mean() > _LEAST_SHARE * data.rewards.var()
    clear = material and fdtrc(data.episodes - 1, spare, between / max(within, 1e-300)) < 0.001
    return standardised(levels) if clear else None


def standardised(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    centred = centred / np.abs(centred).max(axis=0, initial=1e-300)  # squares could overflow
    return centred / centred.std(axis=0).clip(1e-12)


def _components(images: FrameStack) -> Array:
    """Return each part's leading principal components."""
    from sklearn.utils.extmath import randomized_svd

    used, index = images.in_use()
    sample = images.frames[used[:: len(used) // _MOST_FRAMES + 1]].astype(np.float32)
    directions = randomized_svd(sample - sample.mean(axis=0), _COMPONENTS, random_state=0)[2]
    blocks = np.array_split(used, len(used) // _MOST_FRAMES + 1)
    codes = np.vstack([images.frames[block].astype(np.float32) @ directions.T for block in blocks])
    return standardised(codes[index].reshape(len(index), -1).astype(np.float64))
