"""Methods side by side: learning curves, or one row for each where there is one sample size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from basisforge.foundation.arrays import Array
from basisforge.report.results import METRIC_NAMES, Results
from basisforge.report.style import Drawing, colour, marker, panels, shortened

_COSTS = ("features", "size", "card_size", "simulator_steps", "seconds")
_POINTS = 25


def performance_figure(results: Results) -> Iterator[Drawing]:
    metrics = [name for name in results.metrics if name not in _COSTS][:3]
    if not metrics:
        return
    labels = [shortened(method.label) for method in results.methods]
    if len(results.sizes) > 1:
        figure, axes = panels(len(metrics), height=2.9 + 0.2 * (len(labels) // 3))
        for panel, metric in zip(axes, metrics, strict=True):
            handles = _curves(panel, metric, results)
        figure.legend(handles, labels, loc="outside lower center", ncols=len(metrics) + 1)
    else:
        figure, axes = panels(len(metrics), height=0.9 + 0.3 * len(labels))
        for place, (panel, metric) in enumerate(zip(axes, metrics, strict=True)):
            _rows(panel, metric, results)
            panel.set_yticks(range(len(labels)), labels if place == 0 else [""] * len(labels))
    yield Drawing("performance", "Means over runs, with 95% intervals.", figure)


def _curves(axes: Axes, metric: str, results: Results) -> list[Any]:
    handles, sizes = [], results.sizes
    for method in results.methods:
        mean, low, high = np.array([method.interval(metric, size) for size in sizes]).T
        ink = colour(method.colour)
        handles += axes.plot(sizes, mean, color=ink, marker=marker(method.colour), markersize=4)
        axes.fill_between(sizes, low, high, color=ink, alpha=0.15, linewidth=0)
    axes.set(xscale="log", xlabel=f"Training {results.unit}", ylabel=METRIC_NAMES[metric])
    ticks = sizes[:: len(sizes) // 6 + 1]
    axes.set_xticks(ticks, [f"{size / 1000:g}k" if size >= 1000 else str(size) for size in ticks])
    axes.minorticks_off()
    return handles


def _rows(axes: Axes, metric: str, results: Results) -> None:
    size = results.sizes[0]
    for row, method in enumerate(results.methods):
        mean, low, high = method.interval(metric, size)
        ink = colour(method.colour)
        runs = method.scores[metric][size]
        axes.plot(runs, np.full(len(runs), row + 0.25), "|", color=ink, alpha=0.4, markersize=4)
        axes.plot([low, high], [row, row], color=ink)
        axes.plot(mean, row, marker(method.colour), color=ink)
    axes.set(xlabel=METRIC_NAMES[metric], ylim=(len(results.methods) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=5)


def learning_figure(results: Results) -> Iterator[Drawing]:
    if not (methods := [method for method in results.methods if method.curves]):
        return
    figure, (axes,) = panels(1, 6, 2.9 + 0.2 * (len(methods) // 3))
    for method in methods:
        marks = np.linspace(0, min(curve[-1, 0] for curve in method.curves), _POINTS + 1)
        runs = np.array([_mean_returns(curve, marks) for curve in method.curves])
        ink, label = colour(method.colour), shortened(method.label)
        axes.plot(marks[1:], runs.T, color=ink, alpha=0.25, linewidth=0.7)
        axes.plot(marks[1:], np.median(runs, axis=0), color=ink, label=label)
    axes.set(xlabel="Simulator steps, with the first sample's", ylabel="Return", xlim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside lower center", ncols=3)
    caption = "Returns while collecting, random actions included: each run, and their median."
    yield Drawing("learning", caption, figure)


def _mean_returns(curve: Array, marks: Array) -> Array:
    """Return the mean return of the episodes under way between each two marks."""
    steps, returns = curve.T
    areas = np.r_[0, np.cumsum(np.diff(steps, prepend=0) * returns)]
    return np.diff(np.interp(marks, np.r_[0, steps], areas)) / np.diff(marks)
