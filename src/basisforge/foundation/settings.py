"""The base of every settings model, with errors that say what would be valid."""

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from basisforge.foundation.errors import InputError, choices

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass as _ModelClass
else:
    _ModelClass = type(BaseModel)

Count = Annotated[int, Field(ge=1, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


def _named(policy: Any) -> str | None:
    """A file or a text is recorded as it is, and an object by its name."""
    if policy is None or isinstance(policy, str | PathLike):
        return None if policy is None else str(policy)
    return getattr(policy, "__name__", type(policy).__name__)


AnyPolicy = Annotated[Any, PlainSerializer(_named)]


def lowered(given: Mapping[Any, Any]) -> dict[str, Any]:
    keys = {str(key).strip().lower().replace("-", "_"): value for key, value in given.items()}
    if len(keys) < len(given):
        raise InputError(f"a key is given twice among {', '.join(map(str, given))}")
    return keys


def _words(annotation: Any) -> list[str]:
    parts = get_args(annotation)
    return [w for part in parts for w in ([part] if isinstance(part, str) else _words(part))]


class _SettingsClass(_ModelClass):
    if not TYPE_CHECKING:  # editors keep the signature that pydantic gives them

        def __call__(cls, *arguments, **options):
            if arguments:
                raise InputError(f"{cls.__name__} takes its options by name")
            with located():
                return super().__call__(**options)

    def __dir__(cls) -> list[str]:
        """Keep pydantic's machinery out of `help()` and of completion."""
        return [n for n in super().__dir__() if n[0] != "_" and not hasattr(BaseModel, n)]


class Settings(BaseModel, metaclass=_SettingsClass):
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

    @classmethod
    def options_text(cls) -> str:
        """Return each option with its default and its meaning, as a docstring lists arguments."""
        entries = (
            f"{name} ({field.default!r}): {' '.join((field.description or '').split())}"
            for name, field in cls.model_fields.items()
        )
        indents: Any = {"initial_indent": " " * 4, "subsequent_indent": " " * 8}
        return "\n".join(["Options:", *(textwrap.fill(entry, 88, **indents) for entry in entries)])

    def given(self) -> dict[str, Any]:
        """Return the options that were set explicitly, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)

    def over(self, defaults: Mapping[str, Any]) -> Self:
        """Return these settings with `defaults` in place of the options that were not set."""
        explicit = {name: getattr(self, name) for name in self.model_fields_set}
        settings = type(self)(**{**defaults, **explicit})
        for name in self.__private_attributes__:
            setattr(settings, name, getattr(self, name))
        return settings


class _BadSettings(InputError):
    """Keeps each problem's dotted path apart, so that an outer place can lengthen it."""

    def __init__(self, *problems: tuple[tuple[object, ...], str]) -> None:
        super().__init__(*problems)

    def __str__(self) -> str:
        paths = ((".".join(map(str, path)), message) for path, message in self.args)
        return "\n".join(f"{path}: {message}" if path else message for path, message in paths)


@contextmanager
def located(*place: str) -> Iterator[None]:
    """Report a bad setting as an InputError that starts with its dotted path."""
    try:
        yield
    except ValidationError as error:
        problems = [((*place, *each["loc"]), _message(each)) for each in error.errors()]
        raise _BadSettings(*problems) from None
    except _BadSettings as error:
        raise _BadSettings(*(((*place, *path), text) for path, text in error.args)) from None
    except InputError as error:
        prefix = ".".join(place)
        if not prefix or str(error).startswith(prefix):
            raise
        raise InputError(f"{prefix}: {error}") from None


def checked(name: str, value: Any, kind: Any) -> Any:
    """Return a function's argument if it is of an annotated type, such as `Probability`."""
    with located(name):
        return _adapter(kind).validate_python(value.item() if hasattr(value, "item") else value)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _message(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    plain = problem["type"] in ("value_error", "missing")
    return message if plain else f"{message}, not {problem['input']!r}"
