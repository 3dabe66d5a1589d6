"""Compilation with Numba: cached kernels, and named tuples whose methods kernels can call."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import models, overload_method, register_model, typeof_impl

from basisforge.foundation.clock import off_the_clock
from basisforge.foundation.kernel_cache import cache_folder, is_ours, saving_alone
from basisforge.foundation.progress import doing

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T", bound=type)

# Kernels never allocate. Callers pass the buffers in, which frees every call of reference counting.
# `_nrt` is private, so pyproject.toml bounds Numba's version.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_resolved: set[str] = set()

# An index of this type spares a kernel the check for a negative one.
unsigned = cast(Callable[[Any], int], np.uintp)


def kernel(function: F, also: str | None = None, **options: Any) -> F:
    """Compile a function on first use, and keep the machine code on disk.

    `also` names a user's module whose kernels it calls, so that an edit there compiles it again.
    """
    folder = cache_folder(also or function.__module__)
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(**_OPTIONS | options, cache=folder is not None)(function)
    finally:
        numba.config.CACHE_DIR = usual
    dispatcher.compile = partial(_compile, dispatcher)
    return cast(F, dispatcher)


def kernel_for(loop: F, *arguments: Any) -> F:
    """Return a kernel as it is, or a copy of it if an argument is of a user's compiled class."""
    theirs = [type(each).__module__ for each in arguments if not is_ours(type(each).__module__)]
    return _copy(loop, theirs[0]) if theirs else loop


@cache
def _copy(loop: Any, module: str) -> Any:
    return kernel(loop.py_func, module)


def blas_kernel(function: F) -> F:
    """Compile a kernel that calls `np.dot`, which Numba allows only with reference counting."""
    return kernel(function, _nrt=True)


def inlined(function: F, **options: Any) -> F:
    """Mark a small function that only kernels call, to be compiled into each of them."""
    return cast(F, numba.njit(**_OPTIONS | options, forceinline=True)(function))


def summing(function: F) -> F:
    """Mark an inlined function whose sums may be reordered, to use vector instructions."""
    return inlined(function, fastmath={"reassoc", "contract"})


def _compile(dispatcher: Any, signature: Any) -> Any:
    """Load or compile one of our kernels. The wait counts toward no time limit and no timing."""
    with off_the_clock(), doing("compiling, which later runs skip"), saving_alone():
        return type(dispatcher).compile(dispatcher, signature)


class _WithMethods(numba.types.NamedTuple):
    """The Numba type of our tuples. Their methods would hide other tuples' fields of that name."""


register_model(_WithMethods)(models.TupleModel)


def compiled_methods(cls: T) -> T:
    """Let other kernels call a NamedTuple's `@kernel` methods, as Python can.

    A kernel that calls `dynamics.step(...)` is then compiled once for each class that it is given.
    Methods that share a name must take the same number of arguments, and no field may have it.
    """
    typeof_impl.register(cls)(
        lambda value, context: _WithMethods([typeof_impl(part, context) for part in value], cls)
    )
    for name, method in vars(cls).items():
        if hasattr(method, "py_func") and name not in _resolved:
            _resolve_in_kernels(name, inspect.signature(method.py_func))
    return cls


def _resolve_in_kernels(name: str, signature: inspect.Signature) -> None:
    def resolve(instance: Any, *arguments: Any) -> Any:
        return getattr(getattr(instance.instance_class, name, None), "py_func", None)

    resolve.__signature__ = signature  # type: ignore[attr-defined]
    options = _OPTIONS | {"forceinline": True}
    overload_method(_WithMethods, name, strict=False, jit_options=options)(resolve)
    _resolved.add(name)
