"""Pictures of the domains, and of policies in them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Rectangle

from basisforge.domains.maze import MOVES, Maze
from basisforge.policy.card import Card
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.linear import LinearPolicy
from basisforge.report.results import Results
from basisforge.report.style import GREY, Drawing, colour, panels, shortened


def domain_figures(results: Results) -> Iterator[Drawing]:
    if draw := _PICTURES.get(str(results.source.get("domain")).lower()):
        figure, (axes,) = panels(1)
        draw(axes, results.domain)
        yield Drawing("domain", type(results.domain).__doc__ or "", figure)


def policy_figures(results: Results) -> Iterator[Drawing]:
    if not isinstance(results.domain, Maze):
        return
    for method in (method for method in results.methods if method.policies):
        figure, (axes,) = panels(1, 4.2, 3.5)
        _value_map(axes, results.domain, method.policies[0])
        axes.set_title(shortened(method.label))
        caption = f"{method.label}: the first run's policy"
        caption += (
            "." if isinstance(method.policies[0], Card) else ", on the values that it learned."
        )
        yield Drawing(f"map-{method.file_stem}", caption, figure)


def _maze(axes: Axes, maze: Any) -> None:
    grid = maze.grid()
    axes.imshow(np.ma.masked_where(grid != "#", grid == "#"), cmap=ListedColormap(["#333333"]))
    for mark in "SG":
        row, column = np.argwhere(grid == mark)[0]
        box = {"boxstyle": "circle,pad=0.1", "facecolor": "white", "linewidth": 0}
        axes.text(column, row, mark, ha="center", va="center", weight="bold", bbox=box)
    axes.set(xlabel="Column", ylabel="Row")
    axes.spines[:].set_visible(True)


def _value_map(axes: Axes, maze: Any, policy: LearnedPolicy) -> None:
    rows, columns = np.nonzero(maze.grid() != "#")
    states = np.column_stack([rows, columns]).astype(float)
    legal = maze.dynamics().exits[rows, columns]
    actions = policy.choose(states, legal)
    if isinstance(policy, LinearPolicy):
        values = np.full(maze.grid().shape, np.nan)
        values[rows, columns] = policy.values(states)[np.arange(len(rows)), actions]
        axes.figure.colorbar(axes.imshow(values, cmap="summer_r"), label="Learned value")
    down, right = np.array(MOVES)[actions].T
    arrows: Any = {
        "pivot": "middle",
        "angles": "xy",
        "scale_units": "xy",
        "scale": 1.8,
        "width": 0.008,
    }
    axes.quiver(columns, rows, right, down, **arrows)
    _maze(axes, maze)


def _blocks(axes: Axes, world: Any) -> None:
    count = world.blocks
    for block in range(count):
        for x, y in ((1.3 * block, 0), (1.3 * count + 1.5, block)):
            axes.add_patch(Rectangle((x, y), 1, 1, facecolor="#dddddd", edgecolor="black"))
            axes.text(x + 0.5, y + 0.5, chr(ord("A") + block), ha="center", va="center")
    axes.text(0.65 * count - 0.15, -0.3, "Start", ha="center", va="top")
    axes.text(1.3 * count + 2, -0.3, "Goal", ha="center", va="top")
    axes.axhline(0, color="black")
    axes.set(xlim=(-0.5, 1.3 * count + 3), ylim=(-1, count + 0.3), aspect="equal")
    axes.set_axis_off()


def _pendulum(axes: Axes, _: Any) -> None:
    axes.add_patch(Rectangle((-0.3, -0.2), 0.6, 0.2, facecolor="#dddddd", edgecolor="black"))
    axes.plot([0, 0], [0, 1], ":", color=GREY)
    axes.plot([0, 0.39], [0, 0.92], "-o", color=colour(0), linewidth=3)
    axes.text(0.14, 0.8, "angle", ha="center", fontsize=8)
    axes.annotate("", (0.8, -0.1), (0.35, -0.1), arrowprops={"arrowstyle": "<->"})
    axes.text(0.58, -0.02, "force", ha="center")
    axes.axhline(-0.2, color="black")
    axes.set(xlim=(-0.9, 0.9), ylim=(-0.3, 1.1), aspect="equal")
    axes.set_axis_off()


_PICTURES: dict[str, Callable[[Axes, Any], None]] = {
    "maze": _maze,
    "blocksworld": _blocks,
    "pendulum": _pendulum,
    "pendulum-pixels": _pendulum,
}
