"""Ending a stream cleanly on Ctrl-C or SIGTERM."""

import signal
from collections.abc import Iterator
from typing import Any, Self, TypeVar

T = TypeVar("T")
_SIGNALS = signal.SIGINT, signal.SIGTERM


class Interrupts:
    """If `graceful`, a signal ends the input as its end would. Otherwise it ends the process."""

    def __init__(self, graceful: bool) -> None:
        self._signals = _SIGNALS if graceful else ()
        self._asked = self._waiting = False

    def __enter__(self) -> Self:
        self._before = [signal.signal(number, self._handle) for number in self._signals]
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in zip(self._signals, self._before, strict=True):
            signal.signal(number, handler)

    def _handle(self, *_: Any) -> None:
        self._asked = True
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt

    def between(self, items: Iterator[T]) -> Iterator[T]:
        """The items until a signal comes, which never cuts off the work on one."""
        while not self._asked:
            try:
                self._waiting = True
                item = next(items)
                self._waiting = False
            except (StopIteration, KeyboardInterrupt) as end:
                self._waiting = False
                if isinstance(end, KeyboardInterrupt) and not self._asked:
                    raise
                return
            yield item
