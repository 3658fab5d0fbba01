"""Close handles within a time limit, which librdkafka does not offer."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread

from confluent_kafka import KafkaException

_SECONDS = 1.8


def close_all(closers: Iterable[Callable[[], object]]) -> None:
    """Run them side by side. One that waits for a lost broker is left to end by itself."""
    deadline = time.monotonic() + _SECONDS
    threads = [Thread(target=_quietly, args=[closer], daemon=True) for closer in closers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


def _quietly(closer: Callable[[], object]) -> None:
    with suppress(KafkaException):
        closer()
