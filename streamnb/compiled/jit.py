"""The decorator that compiles a loop with numba, and caches the machine code on disk."""

import fcntl
import inspect
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from streamnb.compiled import compilers, references
from streamnb.compiled.compilers import (
    HelperCompiler,
    KernelCompiler,
    ReductionCompiler,
)
from streamnb.compiled.notice import Notice

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": KernelCompiler,
}
_notice = Notice()
event.register("numba:compile", _notice)


def kernel(function: F) -> F:
    """Compile on the first call. The cache lies beside the source, else in the user's cache."""
    return _cached(function)


def in_place(function: F) -> F:
    """A kernel that makes no array, but works in those that it is given.

    It does without reference counts, whose atomic updates would cost more than its work.
    """
    return _cached(function, _nrt=False)


def helper(function: F) -> F:
    """As `in_place`, for a function that only kernels call. Called from Python, it is not compiled.

    The code that unpacks Python's arguments would take longer to compile than the function itself.
    """
    return _helper(function, pipeline_class=HelperCompiler)


def inlined(function: F) -> F:
    """A short helper, which is copied into its callers."""
    return _helper(function, pipeline_class=HelperCompiler, forceinline=True)


def reduction(function: F) -> F:
    """A helper that is free to add in any order. The order depends on the length alone."""
    freedoms = {"reassoc", "nsz", "nnan"}
    return _helper(function, pipeline_class=ReductionCompiler, fastmath=freedoms)


def can_cache() -> bool:
    return _notice.can_cache


class _Cached(CPUDispatcher):  # type: ignore[misc]
    def compile(self, signature: Any) -> Any:
        """If another process is compiling this kernel, wait for it to be in the cache."""
        name = f"{self.py_func.__module__}.{self.py_func.__name__}.lock"
        with global_compiler_lock, ExitStack() as stack:  # a nested kernel has that order too
            with suppress(OSError):  # the lock only saves time
                lock = stack.enter_context(Path(self.stats.cache_path, name).open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX)
            return super().compile(signature)


class _Helper(CPUDispatcher):  # type: ignore[misc]
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile a copy for each constant, and for each size of integer."""
        general = (numba.int64 if kind == numba.int32 else unliteral(kind) for kind in arguments)
        return super().get_call_template(tuple(general), keywords)


def _helper(function: F, **options: object) -> F:
    compiled = _compiled(function, _nrt=False, no_cpython_wrapper=True, **options)
    compiled.__class__ = _Helper
    return cast(F, compiled)


def _cached(function: F, **options: object) -> F:
    compiled = _compiled(function, **options)
    try:
        compiled.enable_caching()
    except RuntimeError:  # no folder is writable
        _notice.can_cache = False
    else:
        compiled.__class__ = _Cached
    return cast(F, compiled)


def _compiled(function: F, **options: object) -> Any:
    # numba notices edits to a kernel's own file only. The name, which keys the cache, also
    # covers the compiler and what the file imports, so that an upgrade never runs old code.
    compiler = _checksum(__name__) ^ _checksum(compilers.__name__) ^ _checksum(references.__name__)
    function.__qualname__ += f"_{compiler ^ _imports_checksum(function.__module__):x}"
    return numba.njit(**(_OPTIONS | options))(function)


@cache
def _imports_checksum(module: str) -> int:
    """Of the compiled code that a module imports, by name or as a whole module, and so on down."""
    homes = {_home_of(value) for value in vars(sys.modules[module]).values()} - {module}
    own = sorted(home for home in homes if home.startswith("streamnb."))
    return zlib.crc32(str([(_checksum(home), _imports_checksum(home)) for home in own]).encode())


def _home_of(value: Any) -> str:
    """The module of a kernel, an intrinsic, a named tuple's class or an enum of numbers."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, CPUDispatcher | _Intrinsic):
        return str(value.__wrapped__.__module__)
    return value.__module__ if isinstance(value, type) and issubclass(value, tuple | int) else ""


@cache
def _checksum(module: str) -> int:
    return zlib.crc32(Path(inspect.getfile(sys.modules[module])).read_bytes())
