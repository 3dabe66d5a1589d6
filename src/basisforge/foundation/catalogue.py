"""Tables of named classes, each imported only when it is used."""

import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from basisforge.foundation.errors import InputError, choices


class Catalogue(NamedTuple):
    """Short names for `module:attribute` addresses. A user's own address serves as a name too."""

    noun: str
    entries: Mapping[str, str]

    def address(self, name: str) -> str:
        for spelling in (str(name), str(name).lower()):
            if spelling in self.entries:
                return self.entries[spelling]
        if isinstance(name, str) and ":" in name:
            return name
        raise InputError(f"unknown {self.noun} {name!r}. {choices(name, self.entries)}")

    def load(self, name: str) -> Any:
        address = self.address(name)
        try:
            return pkgutil.resolve_name(address)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot import the {self.noun} {name!r}: {error}") from error
