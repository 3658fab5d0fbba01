"""Sort librdkafka's errors into `Fatal` and `Transient`."""

import logging
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException, ThrottleEvent

from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import OutOfRange
from streamnb.kafka.properties.tokens import NEW_PRINCIPAL, TokenCache

_logger = logging.getLogger(__package__)

_GRANT = "Access is denied; grant this user the ACL."
_RAISE_LIMIT = "The record is too large; raise the topic's max.message.bytes."
_CHECK_TOPIC = "Check the topic's name and settings."
_CHECK_CLOCK = "Check this machine's clock, and the topic's message.timestamp.* limits."
_ADVICE = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _GRANT,
    KafkaError.GROUP_AUTHORIZATION_FAILED: "Grant Read on the group.",
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _GRANT,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: "Grant Write on the transactional id.",
    KafkaError.MSG_SIZE_TOO_LARGE: _RAISE_LIMIT,
    KafkaError.RECORD_LIST_TOO_LARGE: _RAISE_LIMIT,
    KafkaError.INVALID_RECORD: _CHECK_TOPIC,
    KafkaError.INVALID_TIMESTAMP: _CHECK_CLOCK,
    KafkaError.POLICY_VIOLATION: _CHECK_TOPIC,
    KafkaError.TOPIC_EXCEPTION: _CHECK_TOPIC,
    KafkaError.INVALID_SESSION_TIMEOUT: "Set a session.timeout.ms that the broker allows.",
    KafkaError.INVALID_TRANSACTION_TIMEOUT: "Set a transaction.timeout.ms that the broker allows.",
    KafkaError.INCONSISTENT_GROUP_PROTOCOL: "Another program uses this group; change `name`.",
    KafkaError.GROUP_MAX_SIZE_REACHED: "Run fewer workers.",
    KafkaError.OFFSET_METADATA_TOO_LARGE: "Raise the broker's offset.metadata.max.bytes.",
    KafkaError.UNSUPPORTED_VERSION: "The broker is too old.",
    KafkaError._UNSUPPORTED_FEATURE: "The broker is too old.",
    KafkaError._INVALID_ARG: "Check [kafka.properties].",
}
_OUT_OF_RANGE = (
    KafkaError._AUTO_OFFSET_RESET,
    KafkaError.OFFSET_OUT_OF_RANGE,
    KafkaError._LOG_TRUNCATION,
)
_UNANSWERED = (KafkaError._TIMED_OUT, KafkaError._TRANSPORT, KafkaError._TIMED_OUT_QUEUE)
_LATELY = 10.0
# A connection that is lost during a handshake has the same code as one that is refused.
_INTERRUPTED = re.compile("transport failure|disconnected|timed out|destroy|callback", re.I)


class Errors:
    """The errors of one handle, both those that it raises and those that it calls back with.

    librdkafka retries a refused login for ever, and the call that waits for it just times out.
    Only the callback, which runs when the handle is polled, hears the cause.
    """

    def __init__(self, options: dict[str, Any]) -> None:
        self.all_down = False
        self.throttled_until = -math.inf
        """By the monotonic clock."""
        self._servers = options["bootstrap.servers"]
        self._refusal: Fatal | None = None
        self._last = ""
        self._tokens: TokenCache | None = options.get("oauth_cb")
        self.callbacks: dict[str, Any] = {"error_cb": self._on_error, "logger": self}
        self.callbacks["throttle_cb"] = self._on_throttle
        if self._tokens:
            self.callbacks["oauth_cb"] = self._token

    def check(self) -> None:
        if self._refusal:
            raise self._refusal

    @contextmanager
    def trying_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            raise self.translate(exception.args[0], action) from None

    def translate(self, error: KafkaError, action: str) -> Fatal | Transient:
        if self._refusal:
            return self._refusal
        code = error.code()
        message = f"Could not {action}: {error.str().rstrip('.')} ({error.name()})."
        if code in _ADVICE:
            return Fatal(f"{message} {_ADVICE[code]}")
        if code in _OUT_OF_RANGE:
            return OutOfRange(message)
        if code in _UNANSWERED and time.monotonic() < self.throttled_until + _LATELY:
            return Transient(f"Could not {action} in time: a quota of the cluster holds it back.")
        if code in _UNANSWERED:
            return Transient(
                f"Could not {action}: no answer from Kafka at {self._servers}. Check the address "
                f"and security.protocol. {self._last}".strip()
            )
        return Transient(message)

    def log(self, level: int, message: str, *arguments: object) -> None:
        """Take the library's log lines. What matters in them is raised, so they are for debug."""
        _logger.debug(message, *arguments)

    def _on_throttle(self, event: ThrottleEvent) -> None:
        if event.throttle_time:
            self.throttled_until = max(self.throttled_until, time.monotonic() + event.throttle_time)

    def _on_error(self, error: KafkaError) -> None:
        code, text = error.code(), error.str()
        if code == KafkaError._ALL_BROKERS_DOWN:
            self.all_down = True
        elif NEW_PRINCIPAL in text:
            self._last = text
        elif code == KafkaError._AUTHENTICATION and not _INTERRUPTED.search(text):
            self._refusal = Fatal(
                f"Kafka refused authentication. Check sasl.mechanism and the credentials. {text}"
            )
        elif "certificate verify failed" in text:
            self._refusal = Fatal(
                "The broker's TLS certificate is not trusted, or not for this host name. Check "
                f"ssl.ca.location and the address. {text}"
            )
        elif re.search("alert (bad certificate|certificate|unknown ca|handshake failure)", text):
            self._refusal = Fatal(
                "The broker refused the TLS handshake. It may want a client certificate that it "
                f"trusts; check ssl.certificate.location. {text}"
            )
        else:
            self._last = text

    def _token(self, _: str) -> tuple[str, float, str, dict[str, str]]:
        """Runs on a thread of the library, which discards what is raised and tries again."""
        assert self._tokens
        try:
            token, expiry = self._tokens.current()
        except Fatal as refusal:
            self._refusal = refusal
            raise
        return token, expiry, self._tokens.principal, self._tokens.extensions
