"""How figures look, and how they are saved."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's colours, then Tol's muted ones: both sets hold up under colour blindness.
_COLOURS = "#0072B2 #E69F00 #009E73 #D55E00 #CC79A7 #56B4E9 #000000".split()
_COLOURS += "#882255 #999933 #332288 #44AA99 #AA4499".split()
_MARKERS = "osD^vP*X<>"
GREY = "#777777"
_STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a label is the user's text
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,
}


class Drawing(NamedTuple):
    name: str
    caption: str
    figure: Figure


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def shortened(text: str, length: int = 32) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def panels(count: int, width: float = 3.3, height: float = 2.8) -> tuple[Figure, Any]:
    figure = Figure((count * width, height))
    return figure, figure.subplots(1, count, squeeze=False)[0]


def save_figures(
    drawings: Iterable[Drawing], folder: Path, formats: Sequence[str] = ("pdf",), dpi: int = 130
) -> list[dict[str, Any]]:
    """Save each figure of a generator, which therefore draws in this style. Return their list."""
    folder.mkdir(parents=True, exist_ok=True)
    saved = []
    with mpl.rc_context(_STYLE):
        for name, caption, figure in drawings:
            figure.savefig(folder / f"{name}.png", dpi=dpi)
            figure.set_layout_engine("none")  # the layout is found once, for every format
            for suffix in formats:
                figure.savefig(folder / f"{name}.{suffix}")
            saved.append(
                {
                    "file": f"{name}.png",
                    "kind": name.partition("-")[0],
                    "caption": caption,
                    "inches": figure.get_figwidth(),
                }
            )
    return saved
