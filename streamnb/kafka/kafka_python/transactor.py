"""`Transactor` on kafka-python.

Records are packed into whole batches here, which saves a future and several locks for each. The
batches are handed over at the commit, so one request adds all their partitions to the transaction.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition, errors
from kafka.producer.producer_batch import ProducerBatch
from kafka.record import MemoryRecordsBuilder

from streamnb.kafka.client import Headers, Offset, Partition
from streamnb.kafka.kafka_python.connections import Connections, StickyGuard
from streamnb.kafka.kafka_python.producer import LARGEST_BATCH, Producer

_RECORD_FORMAT = 2


class TransactionalProducer:
    def __init__(self, connections: Connections, transactional_id: str, record_limit: int) -> None:
        self._connections = connections
        self._batch_size = min(record_limit, LARGEST_BATCH)
        self._batches: dict[Any, list[Any]] = {}
        # After an error the producer is spent: it would commit the failed offsets next time.
        self._guard = StickyGuard(connections).guard
        with self._guard(f"start transactions as {transactional_id}", "Write"):
            self._producer = Producer(connections, transactional_id=transactional_id)
            self._transactions = self._producer.transactions
            self._await(self._transactions.initialize_transactions())

    def begin(self) -> None:
        with self._guard("begin a transaction", "Write"):
            self._transactions.begin_transaction()

    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        headers: Sequence[Headers | None] | None = None,
        partition: int | None = None,
    ) -> None:
        if not values:
            return
        now = int(time.time() * 1000)
        with self._guard(f"write to {topic}", "Write"):
            routes = self._producer.route(topic, len(values), keys, partition)
            for where, rows in routes.items():
                batches = self._batches.get(where)
                batch = batches[-1] if batches else self._new_batch(where)
                add = batch.records.append
                for row in rows:
                    key = keys[row] if keys else None
                    extra = headers[row] if headers else None
                    if add(now, key, values[row], extra) is None:  # full
                        add = self._new_batch(where).records.append
                        add(now, key, values[row], extra)

    def commit(self, offsets: Mapping[Partition, Offset], ticket: object) -> None:
        # The library would commit though a batch had failed, so each is checked first.
        for batch in self._hand_over():
            with self._guard(f"write to {batch.topic_partition.topic}", "Write"):
                *_, failure = self._producer.stored(batch.produce_future)
                if failure is not None:
                    raise self._transactions.last_error or failure(0)
        if offsets:
            topics = ", ".join(sorted({topic for topic, _ in offsets}))
            with self._guard(f"commit offsets in {topics}", "Read"):
                self._send_offsets(offsets, ticket)
        with self._guard("commit a transaction", "Write"):
            self._await(self._transactions.begin_commit())

    def _new_batch(self, where: Any) -> Any:
        codec = self._producer.library.config["compression_attrs"]
        batch = ProducerBatch(where, MemoryRecordsBuilder(_RECORD_FORMAT, codec, self._batch_size))
        self._batches.setdefault(where, []).append(batch)
        return batch

    def _hand_over(self) -> list[Any]:
        held, self._batches = self._batches, {}
        queue = self._producer.library._accumulator
        with self._guard("write a transaction", "Write"):
            for where, batches in held.items():
                self._transactions.maybe_add_partition_to_transaction(where)
                with queue._tp_lock(where):
                    for batch in batches:
                        queue._incomplete.add(batch)
                    queue._batches[where].extend(batches)
            self._producer.wake()
        return [batch for batches in held.values() for batch in batches]

    def _send_offsets(self, offsets: Mapping[Partition, Offset], ticket: Any) -> None:
        if ticket is None or ticket.generation_id < 0:  # a broker would check nothing
            raise errors.CommitFailedError("this worker is not a member of the group")
        places = {TopicPartition(*p): OffsetAndMetadata(*place, -1) for p, place in offsets.items()}
        self._await(self._transactions.send_offsets_to_transaction(places, ticket))

    def _await(self, result: Any) -> None:
        """The producer's own transactional calls wait for ever."""
        self._producer.wake()
        if not result.wait(self._connections.request_timeout * 1000):
            raise self._transactions.last_error or errors.KafkaTimeoutError("no answer in time")
