"""What the admin, the consumers and the producers of one client share."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kafka.errors import KafkaTimeoutError, RetriableError

from streamnb.config import Config
from streamnb.errors import Fatal, Transient
from streamnb.kafka.closing import close_all
from streamnb.kafka.kafka_python.bootstrap import bootstrapped
from streamnb.kafka.kafka_python.errors import translate
from streamnb.kafka.properties import for_kafka_python

_DEFAULTS: dict[str, Any] = {
    "client_id": "streamnb",
    "request_timeout_ms": 10_000,
    "session_timeout_ms": 10_000,
    "transaction_timeout_ms": 10_000,
    "max_poll_interval_ms": 300_000,
    "metadata_max_age_ms": 10_000,
    "reconnect_backoff_max_ms": 1000,
    "metrics_enabled": False,
}


class Connections:
    """The options, the error handling, and the list of what there is to close."""

    def __init__(self, config: Config) -> None:
        # It logs every retry as an error, and whole requests when debugging. What matters is
        # raised, and reported by the caller.
        logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
        self.group = config.name
        self.options: dict[str, Any] = _DEFAULTS | for_kafka_python(config)
        self.options["bootstrap_timeout_ms"] = min(4500, self.options["request_timeout_ms"])
        self.request_timeout: float = self.options["request_timeout_ms"] / 1000
        """How many seconds a call goes on trying."""
        self.failure: Exception | None = None
        """Why the latest attempt to connect failed, if it did."""
        self.closers: list[Callable[[], None]] = []

    def make(self, kind: Any, **settings: Any) -> Any:
        """A connected `KafkaConsumer` or `KafkaProducer`. The user's options beat `settings`."""
        options = {k: v for k, v in self.options.items() if k in kind.DEFAULT_CONFIG}
        return kind(**settings | options, kafka_client=self.connect)

    def connect(self, **options: Any) -> Any:
        return bootstrapped(options, self._note)

    def _note(self, failure: Exception | None) -> None:
        self.failure = failure

    @contextmanager
    def guard(self, action: str, operation: str = "Describe") -> Iterator[None]:
        """Let no error of the library out. See `translate` for the arguments."""
        try:
            yield
        except RetriableError as error:
            raise translate(self.failure or error, action, operation, self.group) from error
        except Exception as error:
            if (translated := translate(error, action, operation, self.group)) is error:
                raise
            raise translated from error

    def close(self) -> None:
        closers, self.closers = self.closers, []
        close_all(closers)


class StickyGuard:
    """A guard that lets nothing more through after an error, but raises that again."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._error: Fatal | Transient | None = None

    @contextmanager
    def guard(self, action: str, operation: str) -> Iterator[None]:
        if self._error is not None:
            raise self._error
        try:
            with self._connections.guard(action, operation):
                yield
        except (Fatal, Transient) as error:
            self._error = error
            raise


def result_of(future: Any, timeout: float) -> Any:
    """The value or error of one of the library's futures, which cannot be waited on by itself."""
    if future.succeeded():
        return future.value
    done = threading.Event()
    future.add_both(lambda _: done.set())
    if not done.wait(timeout):
        raise KafkaTimeoutError("no answer in time")
    if future.exception is not None:
        raise future.exception
    return future.value
