"""The last defence against a silent hang, such as a client's call that ignores its timeout."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from streamnb.config import Config
from streamnb.kafka.properties import resolve
from streamnb.service.status import Status

log = logging.getLogger(__name__)

_LOOKS = 100


def patience(config: Config) -> float:
    """Seconds that are far beyond any wait that the timeouts allow."""
    given = resolve(config)
    timeouts = (int(given.get(f"{of}.timeout.ms", 10_000)) for of in ("request", "transaction"))
    return 60 + 3 * sum(timeouts) / 1000


@contextmanager
def watched(status: Status, seconds: float) -> Iterator[None]:
    """End the process if the loop stands still for this long."""
    over = threading.Event()

    def watch() -> None:
        # Looks are counted, not time: a process that was frozen as a whole does not hang.
        beat, looks = status.beat, 0
        while not over.wait(seconds / _LOOKS):
            beat, looks = status.beat, looks + 1 if status.beat == beat else 0
            if looks == _LOOKS:
                log.error("Stuck for %g s. Nothing is lost: start the service again", seconds)
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()
