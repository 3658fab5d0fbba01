"""`Reader` on kafka-python."""

import time
from collections.abc import Mapping

from kafka import TopicPartition

from streamnb.kafka.client import Partition, Records
from streamnb.kafka.kafka_python.connections import Connections
from streamnb.kafka.kafka_python.consumer import Consumer


class PartitionReader:
    def __init__(self, connections: Connections) -> None:
        self._consumer = Consumer(connections, "start a reader")

    def seek(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.action = "read " + ", ".join(sorted({topic for topic, _ in offsets}))
        with self._consumer.guard():
            self._consumer.library.assign([TopicPartition(*partition) for partition in offsets])
            self._consumer.seek(offsets)

    def poll(self, timeout: float, limit: int) -> list[Records]:
        deadline = time.monotonic() + timeout
        with self._consumer.guard():
            while True:
                records = self._consumer.fetch(deadline - time.monotonic(), limit)
                if records or time.monotonic() >= deadline:
                    return records

    def position(self, partition: Partition) -> int:
        return self._consumer.position(partition)

    def close(self) -> None:
        self._consumer.close()
