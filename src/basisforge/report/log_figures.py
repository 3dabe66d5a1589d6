"""The figures of a log's report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from basisforge.report.card_map import card_map
from basisforge.report.sizes import size_axis
from basisforge.report.style import GREY, Drawing, colour, marker, panels, shortened

_METHODS = ("card", "mhpi", "encoder", "linear", "quadratic", "rbf", "table", "steps", "constant")


def log_figures(summary: Mapping[str, Any], suffix: str = "") -> Iterator[Drawing]:
    if summary["gain"]:
        gains = {"Over the logged decisions": summary["gain"]}
        if single := summary["single_action"]:
            gains[f"Over always {shortened(str(single['action']), 16)}"] = single["gain"]
        figure, (axes,) = panels(1, 6, 0.8 + 0.4 * len(gains))
        for row, (value, low, high) in enumerate(each.values() for each in gains.values()):
            bars = [[value - low], [high - value]]
            axes.errorbar(value, row, xerr=bars, fmt="o", color=colour(0), capsize=4)
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set_yticks(range(len(gains)), gains)
        each = "a decision" if summary["reading"]["episode_length"]["max"] == 1 else "an episode"
        axes.set(xlabel=f"This policy's gain in {each}", ylim=(len(gains) - 0.4, -0.6))
        yield Drawing(f"value{suffix}", "Each gain with its 95% interval.", figure)
    if summary["card"]:
        yield from card_map(summary["card"], summary["reading"]["observation"], f"map{suffix}")
    if len(summary["tried"]) > 1:
        yield _size_figure(summary["tried"], f"size{suffix}")


def _size_figure(tried: Sequence[Mapping[str, Any]], name: str) -> Drawing:
    figure, (axes,) = panels(1, 6, 2.8)
    # A policy file of format version 1 recorded no size.
    points = [(each.get("size", each["features"]), each["score"]) for each in tried]
    for number, method in enumerate(_METHODS):
        if own := sorted(
            p for p, each in zip(points, tried, strict=True) if each["method"] == method
        ):
            style = marker(number) + "-" * (method == "card")
            axes.plot(*zip(*own, strict=True), style, color=colour(number), label=method)
    for chosen in [p for p, each in zip(points, tried, strict=True) if each["chosen"]][:1]:
        axes.plot(*chosen, "o", markersize=14, fillstyle="none", color="black", label="chosen")
    size_axis(axes, max(size for size, _ in points))
    axes.set_ylabel("Score while choosing")
    figure.legend(loc="outside right center")
    caption = "The policies that were tried. These scores chose the winner, so they flatter it."
    return Drawing(name, caption, figure)
