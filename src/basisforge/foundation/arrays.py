"""Array types, and the grouping of equal rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def distinct_rows(*blocks: Array) -> tuple[Array, Array]:
    """Group the rows that are equal in every block, numbering groups as they first appear.

    Returns each group's first row, and each row's group.
    """
    rows = len(blocks[0])
    raw = np.hstack([np.ascontiguousarray(b).reshape(rows, -1).view(np.uint8) for b in blocks])
    keys = raw.view(np.dtype((np.void, raw.shape[1]))).ravel()
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[group]
