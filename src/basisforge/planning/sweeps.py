"""A list of values for a method's option makes a method of each value."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from basisforge.foundation.errors import InputError
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.jobs import Options

MAX_METHODS = 200


def swept(label: str, settings: Options) -> Iterator[tuple[str, Options]]:
    """Yield the label and the swept values of each method. One without a sweep has no values."""
    lists = {name: each for name in settings if (each := _values(name, settings)) is not None}
    if not 0 < (count := math.prod(map(len, lists.values()))) <= MAX_METHODS:
        raise InputError(f"a sweep must make 1 to {MAX_METHODS} methods, and this makes {count:,}")
    for chosen in itertools.product(*lists.values()):
        values = dict(zip(lists, chosen, strict=True))
        yield " ".join([label, *(f"{name}={value}" for name, value in values.items())]), values


def _values(option: str, settings: Options) -> list[Any] | None:
    """An option that takes a list of its own, such as `k`, is swept only by `{sweep: [...]}`."""
    given, learner = settings[option], settings.get("learner")
    if isinstance(given, Mapping) and list(given) == ["sweep"] and isinstance(given["sweep"], list):
        return given["sweep"]
    if not isinstance(given, list):
        return None
    fields = LEARNERS.load(learner).model_fields if isinstance(learner, str) else {}
    if option not in fields:
        return given
    try:
        TypeAdapter(fields[option].annotation).validate_python(given)
    except ValidationError:
        return given
    return None
