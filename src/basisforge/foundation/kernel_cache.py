"""Where Numba keeps compiled kernels.

Numba's own cache misses an edit to a callee in another file. So the folder is named by a digest of
every source file that takes part in compilation.
"""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import event
from platformdirs import user_cache_path

from basisforge.foundation.source_code import code_digest

_PACKAGE = Path(__file__).parents[1]
_COMPILES = re.compile(rb"import numba|foundation.compiled import")
_LOCK = "kernels.lock"
_ROOM_FOR_KERNELS = 50e6  # bytes, which is more than all of them take


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == _PACKAGE.name


@cache
def cache_folder(module: str) -> Path | None:
    """Return the folder for kernels that run a module's code, or None if none can be written."""
    name = _package_digest() if is_ours(module) else f"{_package_digest()}-{code_digest([module])}"
    if (root := _root()) is None or module == "__main__":
        return None
    return root / f"kernels-{name}"


@cache
def _package_digest() -> str:
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    compiled = b"".join(filter(_COMPILES.search, sources))
    return hashlib.sha256(compiled).hexdigest()[:16]


@cache
def _root() -> Path | None:
    """Return the first place where a kernel can be saved. Numba would crash in any other."""
    places = numba.config.CACHE_DIR, _PACKAGE / "__pycache__", user_cache_path(_PACKAGE.name)
    for place in map(Path, filter(None, places)):
        with suppress(OSError):
            place.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(place).free > _ROOM_FOR_KERNELS:
                with FileLock(place / _LOCK):  # fails where it cannot be written or locked
                    return place
    return None


@contextmanager
def saving_alone() -> Iterator[None]:
    """Let one process save at a time, since two could give different kernels the same file name."""
    with ExitStack() as held, event.install_listener("numba:compile", _LockOnceCompiled(held)):
        yield


class _LockOnceCompiled(event.Listener):
    """Numba saves a kernel right after it compiles it, so compiling need not wait for the lock."""

    def __init__(self, held: ExitStack) -> None:
        self._held, self._depth = held, 0

    def on_start(self, started: Any) -> None:
        self._depth += 1

    def on_end(self, ended: Any) -> None:
        self._depth -= 1
        if not self._depth and (root := _root()):
            self._held.enter_context(FileLock(root / _LOCK))
