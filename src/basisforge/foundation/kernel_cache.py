"""The disk cache of compiled kernels."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from basisforge.foundation.source_code import code_digest


class SourceKeyedCache(FunctionCache):
    """A cache with one file for each source version, signature and processor.

    Numba's own cache misses an edit to a callee in another file. It also numbers the signatures in
    one shared index, where two jobs that compile at once can claim the same number.
    """

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next process a compilation, and no more
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        modules = {self._py_func.__module__, *_tuple_modules(signature)}
        key = (code_digest(modules), str(signature), codegen.magic_tuple(), numba.__version__)
        name = f"{self._impl.filename_base}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, source_stamp=None)
        return key


def _tuple_modules(types: Any) -> Iterator[str]:
    for item in types:
        if isinstance(item, numba.types.BaseNamedTuple):
            yield item.instance_class.__module__
            yield from _tuple_modules(item.types)
