"""What each further number buys: return against size, from the smallest card up to its teacher."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from basisforge.report.results import Results
from basisforge.report.style import Drawing, colour, panels, shortened


def size_axis(axes: Axes, largest: float) -> None:
    """Space a card's sizes evenly, and a dense policy's by their logarithm."""
    axes.set_xscale("symlog", linthresh=10, linscale=2)
    most = 1.5 * largest + 1
    ticks = (*range(0, 10, 2), 10, *(10**n for n in range(2, 7)))
    axes.set_xticks([tick for tick in ticks if tick < most])
    axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: f"{size:,.0f}"))
    axes.set(xlabel="Size: the numbers that a person needs", xlim=(-0.5, most))
    axes.margins(y=0.12)


def size_figure(results: Results) -> Iterator[Drawing]:
    if not (methods := [method for method in results.methods if method.by_size]):
        return
    figure, (axes,) = panels(1, 6, 3 + 0.2 * (len(methods) // 2))
    largest = 1.0
    for method in methods:
        ink, label = colour(method.colour), shortened(method.label)
        runs = [np.array(run["cards"], float).T for run in method.by_size]
        sizes = np.unique(np.concatenate([own for own, _ in runs]))
        steps = [
            [returns[own <= max(size, own[0])].max() for size in sizes] for own, returns in runs
        ]
        axes.plot(*np.hstack(runs), ".", color=ink, alpha=0.3)
        axes.plot(sizes, np.median(steps, axis=0), "o-", color=ink, markersize=4, label=label)
        largest = max(largest, sizes[-1])
        if teachers := [r["teacher"] for r in method.by_size if r["teacher"]["return"] is not None]:
            level = np.median([each["return"] for each in teachers])
            axes.axhline(level, color=ink, linestyle=":", label=f"{label}: its teacher")
            if size := np.median([each["size"] or 0 for each in teachers]):
                axes.plot(size, level, "D", color=ink)
                largest = max(largest, size)
    size_axis(axes, largest)
    axes.set_ylabel("Return")
    figure.legend(loc="outside lower center", ncols=2)
    caption = (
        "Each run's cards on test episodes, and the median of the best up to each size. "
        "A teacher's return is that of its trials during learning."
    )
    yield Drawing("sizes", caption, figure)
