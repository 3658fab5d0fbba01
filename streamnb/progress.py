"""A line in the log now and then, while a long job goes through rows."""

import logging
import time

log = logging.getLogger(__name__)

_EVERY = 5.0  # seconds


class ProgressLog:
    def __init__(self, verb: str, total: int | None = None) -> None:
        self._verb, self._total = verb, total
        self._rows, self._reported = 0, time.monotonic()

    def add(self, rows: int) -> None:
        self._rows += rows
        if time.monotonic() - self._reported >= _EVERY:
            self._reported = time.monotonic()
            whole = "rows so far" if self._total is None else f"of {self._total:,} rows"
            log.info("%s %s %s", self._verb, f"{self._rows:,}", whole)
