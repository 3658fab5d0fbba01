"""Lines in the log while kernels are compiled, which would otherwise look like a hang."""

import logging
import time

from numba.core.event import Event, Listener

log = logging.getLogger(__name__)

_FIRST, _EVERY = 0.5, 5.0  # seconds of compiling; one small kernel is not worth a line


class Notice(Listener):  # type: ignore[misc]
    """numba calls it around each function that it does not find in its cache."""

    def __init__(self) -> None:
        self.can_cache = True
        self._depth = self._functions = 0
        self._since = self._spent = 0.0
        self._due = _FIRST

    def on_start(self, event: Event) -> None:
        if self._depth or event.data["dispatcher"].py_func.__module__.startswith("streamnb."):
            self._note_time()
            self._depth += 1

    def on_end(self, event: Event) -> None:
        if self._depth:
            self._note_time()
            self._depth -= 1
            self._functions += 1
            if self._spent >= self._due:
                self._report()
                self._due = self._spent + _EVERY

    def _note_time(self) -> None:
        now = time.monotonic()
        self._spent += now - self._since if self._depth else 0.0
        self._since = now

    def _report(self) -> None:
        if self._due > _FIRST:
            log.info("Compiled %d functions so far, in %d s", self._functions, self._spent)
        elif self.can_cache:
            log.info("Compiling the model's loops for this machine. Later starts skip this.")
        else:
            log.warning(
                "Compiling the model's loops for this machine. Each start will do so, since no "
                "cache can be written. Set NUMBA_CACHE_DIR to a writable folder that is kept."
            )
