"""Lines for the rows in which none of a card's actions is legal, as at another stage."""

from dataclasses import replace

import numpy as np

from basisforge.features.lines import Line
from basisforge.foundation.arrays import Array
from basisforge.policy.card import Card


def with_fallbacks(card: Card, seen: Array, legal: Array, worths: Array, max_size: int) -> Card:
    """Add `if legal` lines while rows are left to the alphabet, each with the least mean regret."""
    regrets = worths - worths.max(axis=1, where=legal, initial=-np.inf, keepdims=True)
    while card.size < max_size and (left := card.deciding_lines(seen, legal) < 0).any():
        counts, sums = legal[left].sum(axis=0), (regrets * legal)[left].sum(axis=0)
        action = np.where(counts > 0, sums / counts.clip(1), -np.inf).argmax()
        card = replace(card, lines=(*card.lines, Line((), int(action))))
    return card
