"""The configuration of each kind of handle: our defaults, then the user's, then what must be."""

from typing import Any

from streamnb.config import Config
from streamnb.kafka.properties import for_librdkafka

_LARGEST_RECORD = 17 << 20  # 16 MiB, with room for its framing
_INPUT_FETCH = 64 << 10  # a broker still sends a larger batch, whole and alone


class ClientSettings:
    def __init__(self, config: Config) -> None:
        given = for_librdkafka(config)
        self.group = config.name
        self._session_ms = int(given.pop("session.timeout.ms", 10_000))
        self._heartbeat_ms = int(given.pop("heartbeat.interval.ms", self._session_ms // 10))
        self._poll_interval_ms = int(given.pop("max.poll.interval.ms", 300_000))
        self._compression = given.pop("compression.type", "none")
        self._transaction_ms = int(given.pop("transaction.timeout.ms", 10_000))
        # Seconds to wait for the answer to a request, and for records to be stored.
        self.request_timeout = int(given.pop("request.timeout.ms", 5_000)) / 1000
        self.write_timeout = max(self._transaction_ms / 1000, self.request_timeout)
        refresh_ms = min(int(given.pop("metadata.max.age.ms", 10_000)), 3_600_000)
        self.metadata_age = refresh_ms / 1000
        self._common: dict[str, Any] = {
            "client.id": "streamnb",
            **given,
            "allow.auto.create.topics": False,
            "topic.metadata.refresh.interval.ms": refresh_ms,
            "socket.nagle.disable": True,
            "reconnect.backoff.max.ms": 1000,
            # A transaction that follows another closely is told to retry its first request.
            "retry.backoff.ms": 5,
            "enable.metrics.push": False,
            # Starting over from the bootstrap servers strands a request to the group's
            # coordinator (https://github.com/confluentinc/librdkafka/issues/5511).
            "metadata.recovery.strategy": "none",
        }

    def consumer(self) -> dict[str, Any]:
        return self._common | {
            "group.id": self.group,
            "group.protocol": "classic",
            "partition.assignment.strategy": "range,roundrobin",  # as on kafka-python
            "session.timeout.ms": self._session_ms,
            "heartbeat.interval.ms": self._heartbeat_ms,
            "max.poll.interval.ms": self._poll_interval_ms,
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "error",
            "check.crcs": True,
            # Fetching pauses at either limit, so about one more fetch than this is held.
            "queued.min.messages": 100_000,
            "queued.max.messages.kbytes": 16 << 10,
            "fetch.max.bytes": 8 << 20,
            "fetch.queue.backoff.ms": 10,
            # A seek takes effect only when the fetch under way has returned.
            "fetch.wait.max.ms": 100,
            "fetch.error.backoff.ms": 100,
        }

    def member(self) -> dict[str, Any]:
        """The library unpacks a whole fetch at once, and zstd can pack an input 8,000-fold."""
        return self.consumer() | {
            "fetch.max.bytes": _INPUT_FETCH,
            "message.max.bytes": _INPUT_FETCH,  # it must not be the larger
            "receive.message.max.bytes": 100_000_000,  # the default, which would follow those down
        }

    def producer(self, batch_bytes: int) -> dict[str, Any]:
        return self._common | {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "compression.type": self._compression,
            "message.max.bytes": _LARGEST_RECORD,
            "message.timeout.ms": 0,  # none: our own deadline follows progress
            "batch.size": batch_bytes,
            # No limit: the queue holds one batch of the caller's, and is then flushed.
            "queue.buffering.max.messages": 0,
            "queue.buffering.max.kbytes": 2**31 - 1,
        }

    def transactor(self, transactional_id: str, record_limit: int) -> dict[str, Any]:
        return self.producer(min(record_limit, 1 << 20)) | {
            "transactional.id": transactional_id,
            "transaction.timeout.ms": self._transaction_ms,
            "message.timeout.ms": self._transaction_ms,
            "delivery.report.only.error": True,
        }
