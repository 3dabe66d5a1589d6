"""A policy's rules, drawn as the graph that they form."""

from collections.abc import Iterator

from basisforge.features.logical import AND, Formula, LogicalFeatures
from basisforge.report.results import Method
from basisforge.report.style import GREY, Drawing, colour, panels, shortened

_MOST_RULES = 12


def graph_figure(method: Method) -> Iterator[Drawing]:
    policy = method.policies[0]
    if (
        not isinstance(features := policy.features, LogicalFeatures)
        or not 0 < features.learned <= _MOST_RULES
    ):
        return
    rules = features.graph()
    leaves = dict.fromkeys(part for rule in rules for part in rule.operands if part.depth == 0)
    places: dict[Formula, tuple[float, float]] = {leaf: (0, row) for row, leaf in enumerate(leaves)}
    figure, (axes,) = panels(1, 4.8, 0.6 + 0.32 * max(len(leaves), len(rules)))
    for leaf, place in places.items():
        name = shortened(features.formula(leaf, policy.schema), 40)
        axes.annotate(name, place, (-4, 0), textcoords="offset points", ha="right", va="center")
    for rule in rules:
        height = (places[rule.left][1] + places[rule.right][1]) / 2
        while any(x == rule.depth and abs(y - height) < 0.9 for x, y in places.values()):
            height += 0.5
        places[rule] = rule.depth, height
        for part in rule.operands:
            axes.plot(*zip(places[part], places[rule], strict=True), color=GREY, linewidth=1)
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour(method.colour)}
        axes.text(
            *places[rule],
            "and" if rule.operator == AND else "or",
            ha="center",
            va="center",
            bbox=box,
        )
    axes.set(xlim=(0, rules[-1].depth + 0.4), ylim=(max(y for _, y in places.values()) + 0.6, -0.6))
    axes.set_axis_off()
    yield Drawing(
        f"graph-{method.file_stem}", f"{method.label}: the first run's feature graph.", figure
    )
