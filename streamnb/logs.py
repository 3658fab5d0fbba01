"""Logs for people on a terminal, and JSON lines anywhere else. They hold no event content."""

import json
import logging
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from streamnb.display import visible

log = logging.getLogger(__name__)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        if trace := _traceback(record):
            line["traceback"] = trace
        return json.dumps(line)


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        moment = f"{self.formatTime(record, self.datefmt)} " if self.datefmt else ""
        lines = (moment + level + record.getMessage()).split("\n") + _traceback(record).splitlines()
        return "\n".join(map(visible, lines))


def _traceback(record: logging.LogRecord) -> str:
    """Each exception's frames and type, causes first. Its message may quote an event."""
    error = record.exc_info[1] if record.exc_info else None
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return "\n".join(
        "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(error.__traceback__))
        + type(error).__qualname__
        for error in reversed(chain)
    )


def _crashed(error: BaseException | None) -> None:
    log.error("Unexpected %s", type(error).__qualname__, exc_info=error)


def configure(service: bool = False) -> None:
    """Only the service's logs are collected by machines, or need the time."""
    handler = logging.StreamHandler()
    plain = _Plain(datefmt="%H:%M:%S" if service else None)
    handler.setFormatter(_Json() if service and not sys.stderr.isatty() else plain)
    logger = logging.getLogger("streamnb")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    if service:  # all that Python itself would write to standard error
        logging.root.handlers = [handler]
        logging.captureWarnings(True)
        sys.excepthook = lambda _, error, __: _crashed(error)
        sys.unraisablehook = lambda event: _crashed(event.exc_value)
        threading.excepthook = lambda event: _crashed(event.exc_value)


@contextmanager
def last_word() -> Iterator[None]:
    """After the block, only this thread is heard, so the cause of an exit is the log's last line.

    A job in the background would otherwise report the exit, which cuts it short, as its failure.
    """
    try:
        yield
    finally:
        own = threading.get_ident()
        for handler in logging.getLogger("streamnb").handlers:
            handler.addFilter(lambda record: record.thread == own)
