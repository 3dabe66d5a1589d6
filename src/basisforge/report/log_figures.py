"""The figures of a log's report."""

from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.ticker import FuncFormatter

from basisforge.report.style import GREY, Drawing, colour, marker, panels, shortened

_METHODS = ("mhpi", "encoder", "linear", "quadratic", "rbf", "table", "steps", "constant")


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
        axes.set(xlabel="This policy's gain in an episode", ylim=(len(gains) - 0.4, -0.6))
        yield Drawing(f"value{suffix}", "Each gain with its 95% interval.", figure)
    if len(tried := summary["tried"]) > 1:
        figure, (axes,) = panels(1, 6, 2.8)
        for number, method in enumerate(_METHODS):
            if points := [(t["features"], t["score"]) for t in tried if t["method"] == method]:
                axes.plot(
                    *zip(*points, strict=True), marker(number), color=colour(number), label=method
                )
        chosen = next((t["features"], t["score"]) for t in tried if t["chosen"])
        axes.plot(*chosen, "o", markersize=14, fillstyle="none", color="black", label="chosen")
        axes.set(
            xscale="symlog",
            xlabel="Size (rules for mhpi, features for the rest)",
            ylabel="Score while choosing",
        )
        axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: f"{size:,.0f}"))
        axes.set_xlim(-0.3, 2 * max(t["features"] for t in tried) + 1)
        axes.margins(y=0.12)
        figure.legend(loc="outside right center")
        caption = "The policies that were tried. These scores chose the winner, so they flatter it."
        yield Drawing(f"size{suffix}", caption, figure)
