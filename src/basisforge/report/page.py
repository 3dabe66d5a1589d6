"""A page that is one file: text is escaped, and images are embedded."""

import base64
import math
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from basisforge.foundation.intervals import Interval, spelled
from basisforge.foundation.version import VERSION

_PACKAGES = ("numpy", "scipy", "numba", "scikit-learn", "gymnasium")


def render_page(template: str, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("basisforge.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "interval": _interval, "embedded": _embedded}
    environment.filters["spelled"] = _spelled
    environment.tests["known"] = lambda value: value is not None and math.isfinite(value)
    versions = {"Python": platform.python_version(), "basisforge": VERSION}
    versions |= {name: version(name) for name in _PACKAGES}
    return environment.get_template(template).render(versions=versions, **content)


def _number(value: float) -> str:
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.3g}").replace(
        "-", "−"
    )


def _interval(ends: dict[str, float]) -> str:
    return str(Interval(**ends)).replace("-", "−")


def _spelled(ends: dict[str, float]) -> list[str]:
    return [text.replace("-", "−") for text in spelled(*Interval(**ends))]


def _embedded(path: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
