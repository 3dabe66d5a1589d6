"""The result against the value of each option that was swept."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from basisforge.report.results import METRIC_NAMES, Method, Results
from basisforge.report.style import Drawing, colour, marker, panels, shortened


def sweep_figures(results: Results) -> Iterator[Drawing]:
    sweeps: dict[str, list[Method]] = {}
    for method in results.methods:
        if method.swept and results.metrics:
            sweeps.setdefault(method.swept.label, []).append(method)
    for number, (label, methods) in enumerate(sweeps.items(), 1):
        assert methods[0].swept is not None
        options = list(methods[0].swept.values)
        figure, axes = panels(len(options), 4, 3)
        for panel, option in zip(axes, options, strict=True):
            _against(panel, option, methods, results.metrics[0], results.sizes[-1])
        caption = f"The sweep of {label}: means over runs, with 95% intervals."
        yield Drawing(f"sweep-{number}", caption, figure)


def _against(axes: Axes, option: str, methods: Sequence[Method], metric: str, size: int) -> None:
    """Draw a line for each setting of the other options."""
    settings = [(method.swept.values, method) for method in methods if method.swept]
    marks = {str(values[option]): values[option] for values, _ in settings}
    numbers = all(type(value) in (int, float) for value in marks.values())
    places = marks if numbers else {text: place for place, text in enumerate(sorted(marks))}
    lines: dict[str, list[tuple[float, ...]]] = {}
    for values, method in settings:
        others = ", ".join(f"{name}={value}" for name, value in values.items() if name != option)
        point = places[str(values[option])], *method.interval(metric, size)
        lines.setdefault(others, []).append(point)
    for number, (others, points) in enumerate(lines.items()):
        x, mean, low, high = np.array(sorted(points)).T
        style = marker(number) + "-" * numbers
        bars = [mean - low, high - mean]
        axes.errorbar(x, mean, bars, fmt=style, color=colour(number), label=shortened(others))
    if numbers and 0 < 10 * min(places.values()) <= max(places.values()):
        axes.set_xscale("log")
    axes.set_xticks(list(places.values()), [shortened(text, 12) for text in places])
    axes.minorticks_off()
    axes.set(xlabel=option, ylabel=METRIC_NAMES[metric])
    if len(lines) > 1:
        axes.legend()
