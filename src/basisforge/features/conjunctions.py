"""A lift for screens of a few lit pixels: each pixel, and pairs of them at a fixed offset.

A pair counts wherever on the screen it occurs, so what is learned of a ball beside a paddle in one
place holds in the others (Liang, Machado, Talvitie and Bowling, 2016).
"""

from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.foundation.seeds import spaced
from basisforge.transitions.data import Transitions
from basisforge.transitions.frames import FrameStack
from basisforge.transitions.schema import Schema

_FOREGROUND = 0.3  # a pixel that is lit more often is background
_MOST_PAIRS, _MOST_LIT, _MOST_PIXELS, _MOST_OFFSETS, _ROWS = 600, 32, 2_000, 200_000, 5_000


@compiled_methods
class Conjunctions(NamedTuple):
    foreground: Array  # the pixels that make pairs
    # A pair's kinds and offset have a number: one pixel's `leading` plus the other's `trailing`.
    leading: Array
    trailing: Array
    pairs: Array  # each such number's feature, or -1
    size: int

    @property
    def width(self) -> int:
        return self.size

    def names(self, schema: Schema) -> list[str]:
        pixels = [f"pixel {place}" for place in range(schema.width)]
        return [*pixels, *(f"pair {i + 1}" for i in range(self.size - schema.width))]

    @kernel
    def values(self, observation: Array, out: Array) -> None:
        for i in range(len(out)):
            out[i] = i < len(observation) and observation[i] > 0
        for first in range(len(self.foreground)):
            if observation[self.foreground[first]] > 0:
                for second in range(first + 1, len(self.foreground)):
                    if observation[self.foreground[second]] > 0:
                        feature = self.pairs[self.leading[first] + self.trailing[second]]
                        if feature >= 0:
                            out[feature] = 1


def conjunctions(sample: Transitions) -> Conjunctions | None:
    """Return the lift with the commonest pairs, if the screens are sparse and of two tones."""
    seen, (parts, height, width, *more) = sample.observations, sample.schema.image
    kinds, offsets = parts * int(np.prod(more)), (2 * height - 1) * (2 * width - 1)
    if sample.schema.width > _MOST_PIXELS or kinds**2 * offsets > _MOST_OFFSETS:
        return None
    assert isinstance(seen, FrameStack)
    screens = seen[sample.state[spaced(len(sample), _ROWS)]]
    lit = screens > 0
    foreground = np.flatnonzero(lit.mean(axis=0) < _FOREGROUND)
    if len(np.unique(screens)) != 2 or lit[:, foreground].sum(axis=1).mean() > _MOST_LIT:
        return None
    part, row, column, channel = np.unravel_index(
        foreground, (parts, height, width, kinds // parts)
    )
    kind, place = part * (kinds // parts) + channel, row * (2 * width - 1) + column
    leading, trailing = kind * kinds * offsets + offsets // 2 - place, kind * offsets + place
    shown = lit[:, foreground].astype(np.float32)
    together = np.triu(shown.T @ shown, 1)
    counts = np.bincount(
        (leading[:, None] + trailing).ravel(), together.ravel(), kinds**2 * offsets
    )
    kept = np.argsort(-counts, kind="stable")[: min(_MOST_PAIRS, np.count_nonzero(counts))]
    pairs = np.full(len(counts), -1)
    pairs[kept] = sample.schema.width + np.arange(len(kept))
    return Conjunctions(foreground, leading, trailing, pairs, sample.schema.width + len(kept))
