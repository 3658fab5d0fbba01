"""What breaks into the reading of a stream: Ctrl-C, SIGTERM, and a chore that has come due."""

import signal
import time
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

T = TypeVar("T")
_SIGNALS = signal.SIGINT, signal.SIGTERM


class Interrupts:
    """If `graceful`, a signal ends the input as its end would. Otherwise it ends the process."""

    def __init__(self, graceful: bool) -> None:
        self._signals = _SIGNALS if graceful else ()
        self._asked = self._waiting = False
        self._chore: Callable[[], object] | None = None

    def __enter__(self) -> Self:
        self._before = {number: signal.signal(number, self._stop) for number in self._signals}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def repeat(self, chore: Callable[[], object], seconds: float) -> None:
        """Do a chore this often between items, also while none comes."""
        self._chore, self._period, self._due = chore, seconds, time.monotonic() + seconds
        self._before[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._wake)

    def between(self, items: Iterator[T]) -> Iterator[T]:
        """The items until a signal comes, which never cuts off the work on one."""
        while True:
            try:
                try:
                    self._wait()
                    item = next(items)
                finally:
                    self._waiting = False
                    if self._chore:
                        signal.setitimer(signal.ITIMER_REAL, 0)
            except StopIteration:
                return
            except KeyboardInterrupt:
                if self._asked:
                    return
                raise
            yield item

    def _wait(self) -> None:
        """Do the chore if it is due, and then let signals break in."""
        if self._chore and time.monotonic() >= self._due:
            self._chore()
            self._due = time.monotonic() + self._period
        self._waiting = True
        if self._asked:
            self._stop()
        if self._chore:
            signal.setitimer(signal.ITIMER_REAL, max(self._due - time.monotonic(), 0.001))

    def _wake(self, *_: Any) -> None:
        if self._waiting:
            self._waiting = False
            self._wait()

    def _stop(self, *_: Any) -> None:
        self._asked = True
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt
