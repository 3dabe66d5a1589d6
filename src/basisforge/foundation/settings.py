"""The base of every settings model, with errors that say what would be valid."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from basisforge.foundation.errors import InputError, choices

Count = Annotated[int, Field(ge=1, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


def lowered(given: Mapping[Any, Any]) -> dict[str, Any]:
    keys = {str(key).strip().lower().replace("-", "_"): value for key, value in given.items()}
    if len(keys) < len(given):
        raise InputError(f"a key is given twice among {', '.join(map(str, given))}")
    return keys


def _words(annotation: Any) -> list[str]:
    parts = get_args(annotation)
    return [w for part in parts for w in ([part] if isinstance(part, str) else _words(part))]


class Settings(BaseModel):
    """Frozen, validated options. A field's docstring is its description in the manual."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Refuse an unknown key. Keys, and words from a fixed list, may have any letter case."""
        if not isinstance(given, Mapping):
            return given
        known = lowered(given)
        for key, value in known.items():
            if key not in cls.model_fields:
                raise InputError(f"unknown key {key!r}. {choices(key, cls.model_fields)}")
            if isinstance(value, str) and value.lower() in _words(cls.model_fields[key].annotation):
                known[key] = value.lower()
        return known

    def given(self) -> dict[str, Any]:
        """Return the options that were set explicitly, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)

    def over(self, defaults: Mapping[str, Any]) -> Self:
        """Return these settings with `defaults` in place of the options that were not set."""
        explicit = {name: getattr(self, name) for name in self.model_fields_set}
        return type(self)(**{**defaults, **explicit})


@contextmanager
def located(*place: str) -> Iterator[None]:
    """Report a bad setting as an InputError that starts with its dotted path."""
    try:
        yield
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            path = ".".join(map(str, (*place, *problem["loc"])))
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] not in ("value_error", "missing"):
                message += f", not {problem['input']!r}"
            lines.append(f"{path}: {message}" if path else message)
        raise InputError("\n".join(lines)) from None
    except InputError as error:
        prefix = ".".join(place)
        if not prefix or str(error).startswith(prefix):
            raise
        raise InputError(f"{prefix}: {error}") from None
