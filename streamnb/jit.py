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


def kernel(function: F) -> F:
    """Compile on the first call. The cache lies beside the source, else in the user's cache."""
    return _compiled(function)


def inlined(function: F) -> F:
    """A kernel for inner loops, which makes no array.

    It does without reference counts, whose atomic updates would cost more than its work.
    """
    return _compiled(function, forceinline=True, _nrt=False)


def _compiled(function: F, **options: bool) -> F:
    # numba notices edits to a kernel's own file only. The name, which keys the cache, also
    # covers the kernels that it imports, so that an upgrade never runs their old code.
    imported = sorted(
        f"{other.py_func.__qualname__}{_checksum(inspect.getfile(other.py_func))}"
        for other in function.__globals__.values()
        if isinstance(other, Dispatcher) and other.__module__ != function.__module__
    )
    function.__qualname__ += f"_{zlib.crc32(' '.join(imported).encode()):x}"
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile at each start
        compiled.enable_caching()
    return cast(F, compiled)


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())
