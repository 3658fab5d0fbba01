"""The producer under both kinds of write, and the kind that needs no transaction.

`KafkaProducer.send` is not used. It refuses records that Kafka takes and that a consumer may
deliver: one with a null header value, or with neither key nor value.
"""

import random
from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer, TopicPartition, errors
from kafka.partitioner import murmur2

from streamnb.kafka.closing import quietly
from streamnb.kafka.kafka_python.network import Network, outcome

_LARGEST_REQUEST = 17 << 20
LARGEST_BATCH = 1_000_000
_ABORT_TIMEOUT_MS = 1000


class Producer:
    def __init__(self, network: Network, **settings: Any) -> None:
        timeout_ms = network.options["request_timeout_ms"]
        self.library = network.make(
            KafkaProducer,
            enable_idempotence=True,
            max_request_size=_LARGEST_REQUEST,
            max_block_ms=timeout_ms,
            delivery_timeout_ms=10 * timeout_ms,  # our own deadlines come first
            # It sleeps this long whenever the last commit is still being written out.
            retry_backoff_ms=5,
            **settings,
        )
        self.library._accumulator.config["retry_backoff_ms"] = 100  # before resending a batch
        network.closers.append(self._close)
        self.transactions = self.library._transaction_manager
        self._turns: dict[str, int] = {}

    def route(
        self, topic: str, size: int, keys: Sequence[bytes | None] | None, partition: int | None
    ) -> dict[Any, Sequence[int]]:
        """For each partition, which of `size` records go there."""
        count = len(self.library.partitions_for(topic))
        if partition is not None and not 0 <= partition < count:
            raise errors.UnknownTopicOrPartitionError(f"{topic}[{partition}]")
        if partition is not None:
            return {TopicPartition(topic, partition): range(size)}
        turn = self._turns[topic] = (self._turns.get(topic, random.randrange(count)) + 1) % count
        if keys is None or count == 1:
            return {TopicPartition(topic, turn): range(size)}
        rows: list[list[int]] = [[] for _ in range(count)]
        for row, key in enumerate(keys):
            rows[turn if key is None else (murmur2(key) & 0x7FFFFFFF) % count].append(row)
        return {TopicPartition(topic, n): some for n, some in enumerate(rows) if some}

    def wake(self) -> None:
        self.library._sender.wakeup()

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
    def __init__(self, network: Network) -> None:
        self._network = network
        with network.guard("start a producer", "Write"):
            self._producer = Producer(network, batch_size=LARGEST_BATCH // 4, linger_ms=1000)

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None,
        partition: int | None,
    ) -> list[int]:
        queue = self._producer.library._accumulator
        stored: list[Any] = [None] * len(values)
        with self._network.guard(f"write to {topic}", "Write"):
            for where, rows in self._producer.route(topic, len(values), keys, partition).items():
                for row in rows:
                    key = keys[row] if keys else None
                    stored[row] = queue.append(where, None, key, values[row], [])[0]
            queue.begin_flush()
            self._producer.wake()
            patience = self._network.patience
            offsets = [(s.value if s.succeeded() else outcome(s, patience)).offset for s in stored]
            queue.await_flush_completion(patience)
        return offsets
