"""Close handles within a time limit, which neither library offers."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread

_SECONDS = 1.8


def close_all(closers: Iterable[Callable[[], object]]) -> None:
    """Run them side by side. One that waits for a lost broker is left to end by itself."""
    deadline = time.monotonic() + _SECONDS
    threads = [Thread(target=quietly, args=[closer], daemon=True) for closer in closers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


def quietly(closer: Callable[[], object]) -> None:
    with suppress(Exception):
        closer()
