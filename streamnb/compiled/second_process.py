"""A second process that compiles kernels into the cache, while this one compiles others."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from numba.core.event import Event, Listener, install_listener

from streamnb.compiled.jit import can_cache


@contextmanager
def second_process(module: str, *arguments: str) -> Iterator[None]:
    """Runs the module beside the block, once that has had to compile something.

    It only saves time: what it fails to compile, this process compiles.
    """
    starter = _Starter([sys.executable, "-P", "-m", module, *arguments])
    try:
        with install_listener("numba:compile", starter):
            yield
    finally:
        if starter.process:
            starter.process.kill()
            starter.process.wait()


class _Starter(Listener):  # type: ignore[misc]
    def __init__(self, command: list[str]) -> None:
        self._command, self._tried = command, False
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, event: Event) -> None:
        if self._tried or not can_cache():
            return
        self._tried, none = True, subprocess.DEVNULL
        with suppress(OSError):
            self.process = subprocess.Popen(self._command, stdin=none, stdout=none, stderr=none)

    def on_end(self, event: Event) -> None:
        """numba requires it."""
