"""A decision tree as features: one for each leaf."""

from typing import Any, NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel


@compiled_methods
class Leaves(NamedTuple):
    """Splits, the root first. A child is a later split, or -1 - n for leaf n."""

    input: Array
    threshold: Array
    children: Array  # (splits, 2): for an input at most the threshold, and above it

    @classmethod
    def of(cls, tree: Any) -> "Leaves":
        """Take the splits of a fitted scikit-learn `tree_`, which must have one."""
        splits = tree.children_left >= 0
        numbers = np.where(splits, splits.cumsum() - 1, -(~splits).cumsum())
        children = np.column_stack([tree.children_left, tree.children_right])[splits]
        return cls(tree.feature[splits].astype(np.int64), tree.threshold[splits], numbers[children])

    @property
    def width(self) -> int:
        return len(self.input) + 1

    def names(self, inputs: list[str]) -> list[str]:
        return [f"leaf {number + 1}" for number in range(self.width)]

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        node = 0
        while node >= 0:
            node = self.children[node, int(observation[self.input[node]] > self.threshold[node])]
        for leaf in range(len(out)):
            out[leaf] = leaf == -1 - node
