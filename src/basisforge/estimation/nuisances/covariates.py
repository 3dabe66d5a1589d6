"""All that was known before a decision, in the forms that the models take."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basisforge.estimation.screening import WideTable, standardised
from basisforge.features.inputs import inputs_for
from basisforge.features.layers import NUMBER, apply_layer
from basisforge.foundation.arrays import Array
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack
from basisforge.transitions.schema import Column

_FEW_LABELS = 12  # each of so few gets a flag, and more get random effects
_REPEATS = 5  # rows a value, from which whole numbers may be names, such as a store's
_MOST_INPUTS = 64  # a wider table is screened
_COMPONENTS, _MOST_FRAMES = 16, 2_000
_RANKED_ROWS, _BLOCK = 20_000, 20_000


class Covariates(NamedTuple):
    numbers: Array  # standardised numbers and flags, then each number's rank and its square
    labels: Array  # a code for each column of many labels, with 0 for a missing or unknown one
    ranks: Array  # of all of them, as bytes

    def take(self, rows: Array) -> "Covariates":
        return Covariates._make(part[rows] for part in self)

    def with_numbers(self, values: Array) -> "Covariates":
        ranks = np.column_stack([self.ranks, Ranking(values)(values)])
        numbers = np.column_stack([self.numbers, standardised(values).astype(np.float32)])
        return Covariates(numbers, self.labels, ranks)


class Ranking:
    """Turns each column into bytes, by its rank among the values that it was made from."""

    def __init__(self, values: Array) -> None:
        ordered = np.sort(values[spaced(len(values), _RANKED_ROWS)], axis=0)
        marks = ordered[np.arange(1, 256) * len(ordered) // 256]
        # A column of few values keeps every one apart, however rare.
        distinct = (np.unique(column) for column in ordered.T)
        self._cuts = [
            (own[1:] + own[:-1]) / 2 if len(own) <= 256 else np.unique(quantiles)
            for own, quantiles in zip(distinct, marks.T, strict=True)
        ]

    def __call__(self, values: Array) -> Array:
        ranks = np.empty(values.shape, np.uint8)
        for place, cuts in enumerate(self._cuts):
            ranks[:, place] = cuts.searchsorted(values[:, place]) * (255 // max(len(cuts), 1))
        return ranks


class Encoding:
    """Is made from a log, and gives the covariates of its observations, or of another part's."""

    def __init__(self, data: Transitions, outcomes: Array, folds: Array) -> None:
        """A wide table keeps what predicts the steps' actions or `outcomes`, out of `folds`."""
        self._wide: WideTable | None = None
        self._labels: dict[int, Array] = {}
        steps = spaced(len(data), _RANKED_ROWS)
        if isinstance(data.observations, FrameStack):
            self._cells = _components(data.observations)
            seen = self._cells(data, data.state[steps])
            columns = [Column("component")] * seen.shape[1]
        else:
            self._cells, columns = _table_cells, [*data.schema.columns, *data.context_columns]
            seen = self._cells(data, data.state[steps])
        for place, column in enumerate(columns):
            if column.kind == "category" and len(column.labels) > _FEW_LABELS:
                self._labels[place] = np.arange(len(column.labels))
                columns[place] = replace(column, common=-1)  # so that none gets a flag
        inputs = inputs_for(columns, seen)
        self._inputs = inputs = inputs.only(np.arange(1, inputs.width))
        if inputs.width > _MOST_INPUTS:
            known = apply_layer(inputs, seen), data.actions[steps], outcomes[steps]
            self._wide = WideTable(*known, folds[data.state[steps]], _MOST_INPUTS)
            inputs = inputs.only(self._wide.kept)
        self._measured = np.flatnonzero(inputs.kind == NUMBER)
        self.sources = inputs.column  # of the leading `numbers`, among the columns and the context
        for place in inputs.column[self._measured]:
            if columns[place].whole:
                values = np.unique(seen[~np.isnan(seen[:, place]), place])
                if 2 < len(values) <= len(seen) / _REPEATS:
                    self._labels[place] = values
        self._drop_cluster_labels(data, steps, seen)
        self._ranking = Ranking(np.column_stack(self._plain(seen, folds[data.state[steps]])))

    def __call__(self, data: Transitions, rows: Array, folds: Array) -> Covariates:
        """Return the covariates of some observations, given each one's fold."""
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(rows), _BLOCK))
        parts = [self._encoded(self._cells(data, rows[each]), folds[each]) for each in blocks]
        return Covariates._make(map(np.concatenate, zip(*parts, strict=True)))

    def _encoded(self, cells: Array, folds: Array) -> Covariates:
        numbers, labels = self._plain(cells, folds)
        ranks = self._ranking(np.column_stack([numbers, labels]))
        centred = (ranks[:, self._measured] / np.float32(255) - 0.5) * 12**0.5
        numbers = np.column_stack([numbers.astype(np.float32), centred, centred**2 - 1])
        return Covariates(numbers, labels, ranks)

    def _plain(self, cells: Array, folds: Array) -> tuple[Array, Array]:
        numbers = apply_layer(self._inputs, cells)
        numbers = self._wide(numbers, folds) if self._wide else numbers
        labels = np.zeros((len(cells), len(self._labels)), np.int32)
        for codes, (place, values) in zip(labels.T, self._labels.items(), strict=True):
            found = values.searchsorted(cells[:, place]).clip(max=len(values) - 1)
            codes[:] = (found + 1) * (values[found] == cells[:, place])
        return numbers if numbers.size else np.zeros((len(cells), 1)), labels

    def _drop_cluster_labels(self, data: Transitions, steps: Array, seen: Array) -> None:
        """A label that only one cluster has is never met again in another fold."""
        if data.cluster is not None:
            for place in list(self._labels):
                pairs = np.column_stack([np.nan_to_num(seen[:, place]), data.cluster[steps]])
                if len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 0])):
                    del self._labels[place]


def _table_cells(data: Transitions, rows: Array) -> Array:
    cells = data.observations[:][rows]
    return cells if data.context is None else np.column_stack([cells, data.context[rows]])


def _components(images: FrameStack) -> Callable[[Transitions, Array], Array]:
    """Return what gives each part of an image its leading principal components."""
    from sklearn.utils.extmath import randomized_svd

    used = images.in_use()[0]
    sample = images.frames[used[spaced(len(used), _MOST_FRAMES)]].astype(np.float32)
    directions = randomized_svd(sample - sample.mean(axis=0), _COMPONENTS, random_state=0)[2]

    def codes(data: Transitions, rows: Array) -> Array:
        seen = data.observations
        assert isinstance(seen, FrameStack)
        used, index = np.unique_inverse(seen.index[rows])
        blocks = np.array_split(used, len(used) // _MOST_FRAMES + 1)
        found = np.vstack([seen.frames[each].astype(np.float32) @ directions.T for each in blocks])
        return found[index].reshape(len(rows), -1).astype(np.float64)

    return codes
