"""The producer under both kinds of write, and the kind that needs no transaction.

`KafkaProducer.send` is not used. It refuses records that Kafka takes and that a consumer may
deliver: one with a null header value, or with neither key nor value.
"""

import threading
import time
from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer, TopicPartition, errors
from kafka.partitioner import murmur2

from streamnb.compiled.jit import kernel
from streamnb.kafka.closing import quietly
from streamnb.kafka.kafka_python.connections import Connections, result_of
from streamnb.kafka.rotation import Rotation

_LARGEST_REQUEST = 17 << 20
LARGEST_BATCH = 1_000_000
_ABORT_TIMEOUT_MS = 1000
_NEVER_MS = 2**31 - 1
_LOOK_EVERY = 0.1
# Interpreted, it takes as long for a UUID as the model does for an event.
_murmur2 = kernel(murmur2)


def partition_of(key: bytes, count: int) -> int:
    return int(_murmur2(key) & 0x7FFFFFFF) % count


class Producer:
    def __init__(self, connections: Connections, **settings: Any) -> None:
        timeout_ms = connections.options["request_timeout_ms"]
        self.library = connections.make(
            KafkaProducer,
            enable_idempotence=True,
            max_request_size=_LARGEST_REQUEST,
            max_block_ms=timeout_ms,
            delivery_timeout_ms=_NEVER_MS,  # our own deadlines follow progress
            # It sleeps this long whenever the last commit is still being written out.
            retry_backoff_ms=5,
            **settings,
        )
        self.library._accumulator.config["retry_backoff_ms"] = 100  # before resending a batch
        connections.closers.append(self._close)
        self.transactions = self.library._transaction_manager
        self._rotation = Rotation()
        self._timeout = connections.request_timeout

    def route(
        self, topic: str, size: int, keys: Sequence[bytes | None] | None, partition: int | None
    ) -> dict[Any, Sequence[int]]:
        """For each partition, which of `size` records go there."""
        count = len(self.library.partitions_for(topic))
        if partition is not None and not 0 <= partition < count:
            raise errors.UnknownTopicOrPartitionError(f"{topic}[{partition}]")
        if partition is not None:
            return {TopicPartition(topic, partition): range(size)}
        turn = self._rotation.next(topic, count)
        if keys is None or count == 1:
            return {TopicPartition(topic, turn): range(size)}
        rows: list[list[int]] = [[] for _ in range(count)]
        for row, key in enumerate(keys):
            number = turn if key is None else partition_of(key, count)
            rows[number].append(row)
        return {TopicPartition(topic, n): some for n, some in enumerate(rows) if some}

    def wake(self) -> None:
        self.library._sender.wakeup()

    def stored(self, future: Any) -> Any:
        """The result of a write. The time for which a quota holds it back does not count."""
        if not future.is_done:
            done, deadline = threading.Event(), time.monotonic() + self._timeout
            future.add_both(lambda _: done.set())
            while not done.wait(_LOOK_EVERY) and time.monotonic() < deadline:
                if self._is_throttled():
                    deadline = time.monotonic() + self._timeout
        return result_of(future, 0)

    def _is_throttled(self) -> bool:
        client = self.library._sender._client
        return any(map(client.throttle_delay, list(client._manager._conns)))

    def _close(self) -> None:
        quietly(self._abort)
        # `KafkaProducer.close` insists on a flush, and gives up closing if that fails.
        self.library._closed = True
        self.library.close()
        self.library._sender.force_close()
        self.library._sender.join()

    def _abort(self) -> None:
        """Spare readers the wait for an open transaction to time out. Raises if there is none."""
        aborted = self.transactions.begin_abort()
        self.wake()
        aborted.wait(_ABORT_TIMEOUT_MS)


class Appender:
    def __init__(self, connections: Connections, record_limit: int | None) -> None:
        self._connections = connections
        batch_size = min(record_limit or LARGEST_BATCH, LARGEST_BATCH // 4)
        with connections.guard("start a producer", "Write"):
            self._producer = Producer(
                connections,
                batch_size=batch_size,
                linger_ms=1000,
                # One that was sent ahead would time out while a quota mutes the connection.
                max_in_flight_requests_per_connection=1,
            )

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None,
        partition: int | None,
        timestamps: Sequence[int] | None,
    ) -> list[int]:
        queue = self._producer.library._accumulator
        timeout = self._connections.request_timeout
        futures: list[Any] = [None] * len(values)
        with self._connections.guard(f"write to {topic}", "Write"):
            routes = self._producer.route(topic, len(values), keys, partition)
            for where, rows in routes.items():
                for row in rows:
                    key = keys[row] if keys else None
                    timestamp = timestamps[row] if timestamps else None
                    futures[row] = queue.append(where, timestamp, key, values[row], [])[0]
            queue.begin_flush()
            self._producer.wake()
            offsets = [self._producer.stored(future).offset for future in futures]
            queue.await_flush_completion(timeout)
        return offsets
