"""Logs for people on a terminal, and JSON lines anywhere else. They hold no event content."""

import json
import logging
import sys
from datetime import UTC, datetime


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), record.getMessage()
        return json.dumps({"time": moment, "level": level, "message": message})


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        moment = f"{self.formatTime(record, self.datefmt)} " if self.datefmt else ""
        return moment + level + record.getMessage()


def configure(service: bool = False) -> None:
    """Only the service's logs are collected by machines, or need the time."""
    handler = logging.StreamHandler()
    plain = _Plain(datefmt="%H:%M:%S" if service else None)
    handler.setFormatter(_Json() if service and not sys.stderr.isatty() else plain)
    logger = logging.getLogger("streamnb")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
