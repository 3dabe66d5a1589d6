"""The error for a user's mistake."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_NAMES_SHOWN = 40


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the cause.

    Commands print it and exit with status 2.

    Example:
        >>> try:
        ...     basisforge.read_transitions("absent.csv")
        ... except basisforge.InputError as error:
        ...     print(error)
        absent.csv: no such file
    """


@contextmanager
def as_input_error() -> Iterator[None]:
    """For code that is shared with `policy.py`, where a mistake is a plain ValueError."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def choices(given: object, valid: Iterable[object]) -> str:
    """Return a sentence that lists the valid names, after the nearest one if any is near."""
    names = [str(name) for name in valid]
    near = difflib.get_close_matches(str(given), names, n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    return f"{hint}Valid: {', '.join(names[:_NAMES_SHOWN])}{more}."


@contextmanager
def exit_on_mistake() -> Iterator[None]:
    """End the process without a traceback: status 2 for bad input, 1 if the system refuses."""
    try:
        yield
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
