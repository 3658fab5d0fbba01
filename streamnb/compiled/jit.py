"""The decorator that compiles a loop with numba, and caches the machine code on disk."""

import contextlib
import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.dispatcher import Dispatcher

F = TypeVar("F", bound=Callable[..., Any])
_HELPER = {"forceinline": True, "_nrt": False}


def kernel(function: F) -> F:
    """Compile on the first call. The cache lies beside the source, else in the user's cache."""
    return _compiled(function)


def in_place(function: F) -> F:
    """A kernel that makes no array, but works in those that it is given.

    It does without reference counts, whose atomic updates would cost more than its work.
    """
    return _compiled(function, _nrt=False)


def inlined(function: F) -> F:
    """As `in_place`, for a helper of other kernels."""
    return _compiled(function, **_HELPER)


def reduction(function: F) -> F:
    """As `inlined`, but free to add in any order. The order depends on the length alone."""
    return _compiled(function, fastmath={"reassoc", "nsz", "nnan"}, **_HELPER)


def _compiled(function: F, **options: object) -> F:
    # numba notices edits to a kernel's own file only. The name, which keys the cache, also
    # covers the kernels and tuples that it imports, so that an upgrade never runs their old code.
    imported = sorted(
        f"{other.__qualname__}{_checksum(inspect.getfile(other))}"
        for other in map(_source_of, function.__globals__.values())
        if other is not None and other.__module__ != function.__module__
    )
    function.__qualname__ += f"_{zlib.crc32(' '.join(imported).encode()):x}"
    compiler = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    compiled = compiler(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile at each start
        compiled.enable_caching()
    return cast(F, compiled)


def _source_of(value: Any) -> Any:
    """The function behind a kernel, or a named tuple's class."""
    if isinstance(value, Dispatcher):
        return value.py_func
    return value if isinstance(value, type) and issubclass(value, tuple) else None


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())
