"""The figures of a log's report."""

from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.ticker import FuncFormatter

from basisforge.report.style import GREY, Drawing, colour, marker, panels

_METHODS = ("mhpi", "encoder", "linear", "quadratic", "rbf", "table")


def log_figures(summary: Mapping[str, Any], suffix: str = "") -> Iterator[Drawing]:
    if summary["estimate"] and summary["logged"]:
        figure, (axes,) = panels(1, 6, 1.5)
        for row, (name, ink) in enumerate((("logged", GREY), ("estimate", colour(0)))):
            value, low, high = summary[name].values()
            axes.errorbar(
                value, row, xerr=[[value - low], [high - value]], fmt="o", color=ink, capsize=4
            )
        axes.set_yticks([0, 1], ["Logged decisions", "This policy"])
        axes.set(xlabel="Value of an episode (higher is better)", ylim=(-0.6, 1.6))
        yield Drawing(f"value{suffix}", "Each value with its 95% interval.", figure)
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
