"""How much of the squared TD error a binary feature could remove."""

from collections.abc import Sequence

import numpy as np

from basisforge.features.logical import AND, Condition, Formula, make_rule
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time
from basisforge.foundation.progress import progress
from basisforge.learners.mhpi.candidates import Candidates
from basisforge.learners.mhpi.graph import Representation, added

_MOST_PAIRED = 300


def primitive_truth(candidates: Candidates, primitives: Sequence[Condition]) -> Array:
    """Return a column for each primitive: 1 at the distinct observations where it holds."""
    _, columns, first, last = np.array(primitives).T
    slots = candidates.slots[:, columns]
    return ((first <= slots) & (slots <= last)).astype(np.float32)


def most_relevant(
    candidates: Candidates, primitives: Sequence[Condition], count: int
) -> Sequence[Condition]:
    """Return at most `count` primitives, so that a table of all their pairs stays small."""
    if len(primitives) <= count:
        return primitives
    errors = candidates.td_errors(Representation())
    sums, counts = map(candidates.batch.by_row, (errors, np.ones(len(errors))))
    truths = (primitive_truth(candidates, [node])[:, 0] for node in primitives)
    gains = [((truth @ sums) ** 2 / (truth @ counts + 1)).sum() for truth in truths]
    return [primitives[i] for i in sorted(np.argsort(gains)[-count:])]


class PairGains:
    """The gain of every conjunction of two columns of `truth`, summed over the actions."""

    def __init__(self, candidates: Candidates, truth: Array) -> None:
        self._candidates, self._truth = candidates, truth
        self.counts = self._sums(np.ones(len(candidates.batch.steps.state)))

    def __call__(self, state: Representation) -> Array:
        errors = self._candidates.td_errors(state)
        sums = self._sums(errors / (np.abs(errors).max() or 1))
        return (sums**2 / (self.counts + 1)).sum(axis=0, dtype=np.float64)

    def _sums(self, targets: Array) -> Array:
        """Return, for each action and pair, the sum of the targets where both hold."""
        sums = self._candidates.batch.by_row(targets).T.astype(np.float32)
        parts = ((self._truth[row != 0], row[row != 0]) for row in sums)
        return np.array([(truth.T * weights) @ truth for truth, weights in parts])


def greedy_path(
    candidates: Candidates,
    primitives: Sequence[Condition],
    start: Representation,
    rules: int,
    nests: bool,
) -> list[Representation]:
    """Add the conjunction with the largest gain, again and again; `nests` allows earlier ones."""
    path = [start]
    nodes = list(most_relevant(candidates, primitives, _MOST_PAIRED))
    truth = primitive_truth(candidates, nodes)
    pair_gains = PairGains(candidates, truth)
    for _ in in_time(progress(range(rules), "adding features")):
        state = path[-1]
        if nests and state.graph:
            rows = candidates.batch_for(candidates.primitives.with_rules(state.graph)).rows
            pair_gains = PairGains(
                candidates,
                np.hstack([truth, rows.dense()[:, candidates.primitives.k :]], dtype=np.float32),
            )
        gains = np.triu(pair_gains(state), 1)
        parts: list[Formula] = [*nodes, *state.graph]
        known = set(map(candidates.truth, parts))
        cells = np.argsort(-gains, axis=None, kind="stable")[: np.count_nonzero(gains)]
        pairs = (
            make_rule(AND, parts[cell // len(gains)], parts[cell % len(gains)]) for cell in cells
        )
        if (rule := next((r for r in pairs if candidates.truth(r) not in known), None)) is None:
            break
        path.append(state._replace(graph=added(state.graph, rule)))
    return path
