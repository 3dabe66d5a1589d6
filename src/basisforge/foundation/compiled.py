"""Compilation with Numba: cached kernels, and named tuples whose methods kernels can call."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import overload

from basisforge.foundation.kernel_cache import SourceKeyedCache

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T", bound=type)

# Kernels never allocate. Callers pass the buffers in, which frees every call of reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_resolved: set[str] = set()

# An index of this type spares a kernel the check for a negative one.
unsigned = cast(Callable[[Any], int], np.uintp)


def kernel(function: F, **options: Any) -> F:
    """Compile a function on first use, and keep the machine code on disk."""
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    # Numba raises this where no folder is writable. The kernel is then compiled in each process.
    with suppress(RuntimeError):
        dispatcher._cache = SourceKeyedCache(function)
    return cast(F, dispatcher)


def blas_kernel(function: F) -> F:
    """Compile a kernel that calls `np.dot`, which Numba allows only with reference counting."""
    return kernel(function, _nrt=True)


def inlined(function: F, **options: Any) -> F:
    """Mark a small function that only kernels call, to be compiled into each of them."""
    return cast(F, numba.njit(**_OPTIONS | options, forceinline=True)(function))


def summing(function: F) -> F:
    """Mark an inlined function whose sums may be reordered, to use vector instructions."""
    return inlined(function, fastmath={"reassoc", "contract"})


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Yield a function that gives the seconds since, less those spent compiling or loading code."""
    start = time.perf_counter()
    with event.install_listener("numba:compiler_lock", event.TimingListener()) as compiling:
        yield lambda: time.perf_counter() - start - (compiling.duration if compiling.done else 0)


def compiled_methods(cls: T) -> T:
    """Let other kernels call a NamedTuple's `@kernel` methods, as Python can.

    A kernel that calls `dynamics.step(...)` is then compiled once for each class that it is given.
    Methods that share a name must take the same number of arguments.
    """
    for name, method in vars(cls).items():
        if hasattr(method, "py_func") and name not in _resolved:
            _resolve_in_kernels(name, inspect.signature(method.py_func))
    return cls


def _resolve_in_kernels(name: str, signature: inspect.Signature) -> None:
    def resolve(instance: Any, *arguments: Any) -> Any:
        return getattr(getattr(instance.instance_class, name, None), "py_func", None)

    resolve.__signature__ = signature  # type: ignore[attr-defined]
    options = _OPTIONS | {"forceinline": True}
    overload(resolve, strict=False, jit_options=options)(resolve)
    template = make_overload_method_template(numba.types.BaseNamedTuple, name, resolve, "never")

    # Numba's `overload_method` would hide a field of this name in every other named tuple.
    class MethodUnlessField(template):  # type: ignore[misc, valid-type]
        def _resolve(self, instance: Any, attribute: str) -> Any:
            return None if attribute in instance.fields else super()._resolve(instance, attribute)

    infer_getattr(MethodUnlessField)
    _resolved.add(name)
