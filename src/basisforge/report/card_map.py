"""A map of a card that goes by one or two columns."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from basisforge.policy.card import Card
from basisforge.policy.card_text import WrittenLine
from basisforge.report.style import Drawing, colour, panels, shortened
from basisforge.transitions.cells import cell_code
from basisforge.transitions.names import find_name
from basisforge.transitions.schema import Column

_CELLS, _MOST_LABELS = 300, 25


class _Side(NamedTuple):
    name: str
    codes: list[float]
    span: tuple[float, float]
    labels: list[str] | None = None  # None for a column of numbers

    def mark(self, axis: Axis) -> None:
        axis.set_label_text(shortened(self.name))
        if self.labels is not None:
            axis.set_ticks(np.arange(len(self.labels)) + 0.5, self.labels)


def card_map(
    lines: Sequence[WrittenLine], inspected: Sequence[Mapping[str, Any]], name: str
) -> Iterator[Drawing]:
    """`inspected` has each column's range or labels, as `inspect` gives them."""
    card, known = Card.written(dict(enumerate(lines))), {each["name"]: each for each in inspected}
    if len(columns := card.schema.columns) not in (1, 2):
        return
    sides = [_side(column, known.get(find_name(column.name, known), {})) for column in columns]
    if any(not side.codes or len(side.labels or ()) > _MOST_LABELS for side in sides):
        return
    chosen = card.choose(np.array(list(itertools.product(*(side.codes for side in sides)))))
    # Labels read best down the side.
    across, up = (*sides, _Side("", [0], (0, 1), []))[:2]
    grid = chosen.reshape(len(across.codes), -1).T
    if across.labels is not None:
        across, up, grid = up, across, grid.T
    height = 3.2 if up.labels is None else 1.1 + 0.25 * len(up.labels)
    figure, (axes,) = panels(1, 6, height)
    colours = [colour(number) for number in range(len(card.schema.actions))]
    axes.imshow(
        grid,
        ListedColormap(colours),
        vmin=-0.5,
        vmax=len(colours) - 0.5,
        origin="lower",
        extent=(*across.span, *up.span),
        aspect="auto",
        interpolation="nearest",
    )
    across.mark(axes.xaxis)
    up.mark(axes.yaxis)
    if across.labels:
        axes.tick_params("x", labelrotation=90)
    taken = np.unique(chosen)
    labels = [shortened(str(card.schema.actions[action]), 20) for action in taken]
    figure.legend([Patch(color=colours[a]) for a in taken], labels, loc="outside right center")
    yield Drawing(
        name, "The card's action over the log's range, where every action is legal.", figure
    )


def _side(column: Column, inspected: Mapping[str, Any]) -> _Side:
    if column.kind == "number":
        low, high = inspected.get("min"), inspected.get("max")
        if low is None or high is None or low == high:
            return _Side(column.name, [], (0, 1))
        return _Side(column.name, np.linspace(low, high, _CELLS).tolist(), (low, high))
    cells = [*(inspected.get("labels") or (*column.labels, "any other"))]
    cells += [None] * bool(inspected.get("missing"))
    codes = [cell_code(column.name, "category", column.labels, cell) for cell in cells]
    labels = ["missing" if cell is None else shortened(str(cell), 16) for cell in cells]
    return _Side(column.name, codes, (0, len(cells)), labels)
