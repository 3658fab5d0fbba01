"""`Client` on kafka-python."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from streamnb.config import Config
from streamnb.errors import Transient
from streamnb.kafka.client import Member, NewTopic, Offset, Partition, Reader, Topic, Transactor
from streamnb.kafka.kafka_python import group_requests, topic_requests
from streamnb.kafka.kafka_python.asking import Asker
from streamnb.kafka.kafka_python.member import GroupMember
from streamnb.kafka.kafka_python.network import Network
from streamnb.kafka.kafka_python.producer import Appender
from streamnb.kafka.kafka_python.reader import PartitionReader
from streamnb.kafka.kafka_python.transactor import TransactionalProducer

_SWEEP = 10.0
"""Seconds between a broker's searches for transactions that have timed out, by default."""


class KafkaPythonClient:
    def __init__(self, config: Config) -> None:
        self._network = Network(config)
        self._group = config.name
        self._asker = Asker(self._network)

    def cluster_id(self) -> str:
        return str(self._asker.insist(self._asker.metadata, "describe the cluster").cluster_id)

    def brokers(self) -> int:
        return len(self._asker.insist(self._asker.metadata, "describe the cluster").brokers)

    def describe(self, topics: Sequence[str]) -> dict[str, Topic]:
        attempt = partial(topic_requests.describe, self._asker, topics)
        return self._asker.insist(attempt, f"describe {_listed(topics)}")

    def settings(self, topic: str) -> dict[str, str]:
        attempt = partial(topic_requests.settings, self._asker, topic)
        return self._asker.insist(attempt, f"read the settings of {topic}", "DescribeConfigs")

    def create(self, topics: Sequence[NewTopic]) -> None:
        names = [topic.name for topic in topics]
        action = f"create {_listed(names)}"
        self._asker.insist(partial(topic_requests.create, self._asker, topics), action, "Create")
        self._asker.insist(partial(topic_requests.require_usable, self._asker, names), action)

    def starts(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, topic_requests.EARLIEST, stable=False)

    def ends(self, partitions: Sequence[Partition], stable: bool = False) -> dict[Partition, int]:
        return self._offsets(partitions, topic_requests.LATEST, stable)

    def _offsets(
        self, partitions: Sequence[Partition], which: int, stable: bool
    ) -> dict[Partition, int]:
        attempt = partial(topic_requests.offsets, self._asker, partitions, which, stable)
        return self._asker.insist(
            attempt, f"look up offsets in {_listed(t for t, _ in partitions)}"
        )

    def delete_before(self, partition: Partition, offset: int) -> None:
        attempt = partial(topic_requests.delete_before, self._asker, partition, offset)
        self._asker.insist(attempt, f"delete old records from {partition}", "Delete")

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, Offset]:
        action = f"read the offsets of group {self._group}"
        attempt = partial(group_requests.committed, self._asker, self._group, partitions)
        longest = self._network.options["transaction_timeout_ms"] / 1000 + _SWEEP
        deadline = time.monotonic() + longest + self._network.patience
        while (offsets := self._asker.insist(attempt, action)) is None:
            if time.monotonic() > deadline:
                raise Transient(f"Could not {action}: a transaction that holds them stays open.")
            time.sleep(0.02)
        # confluent-kafka, which any worker may have used, commits each note with a NUL at its end.
        return {p: Offset(at, note.removesuffix("\0")) for p, (at, note) in offsets.items()}

    def members(self) -> int:
        attempt = partial(group_requests.members, self._asker, self._group)
        return self._asker.insist(attempt, f"describe group {self._group}")

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        partition: int | None = None,
    ) -> list[int]:
        return self._appender.append(topic, values, keys, partition)

    @cached_property
    def _appender(self) -> Appender:
        return Appender(self._network)

    def reader(self) -> Reader:
        return PartitionReader(self._network)

    def member(self, topics: Sequence[str]) -> Member:
        return GroupMember(self._network, topics)

    def transactor(self, transactional_id: str, record_limit: int) -> Transactor:
        return TransactionalProducer(self._network, transactional_id, record_limit)

    def close(self) -> None:
        self._network.close()


def _listed(topics: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(topics))
