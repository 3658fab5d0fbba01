"""Makes librdkafka's consumers and producers, and closes them all."""

import time
from collections.abc import Sequence

from streamnb.errors import Transient
from streamnb.kafka.client import Admin, Member, Reader, Transactor
from streamnb.kafka.closing import close_all
from streamnb.kafka.librdkafka.consumers import BaseConsumer, LibrdkafkaMember, LibrdkafkaReader
from streamnb.kafka.librdkafka.producers import Appender, BaseProducer, LibrdkafkaTransactor
from streamnb.kafka.librdkafka.settings import ClientSettings


class LibrdkafkaAdapter:
    def __init__(self, settings: ClientSettings, admin: Admin) -> None:
        self._settings = settings
        self._admin = admin
        self._handles: list[BaseConsumer | BaseProducer] = []
        self._appenders: dict[int | None, Appender] = {}
        self._counts: dict[str, int] = {}
        self._count_expiry: dict[str, float] = {}

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        partition: int | None = None,
        timestamps: Sequence[int] | None = None,
        record_limit: int | None = None,
    ) -> list[int]:
        if record_limit not in self._appenders:
            appender = Appender(self._settings, self._partition_count, record_limit)
            self._track(appender)
            self._appenders[record_limit] = appender
        return self._appenders[record_limit].append(topic, values, keys, partition, timestamps)

    def reader(self) -> Reader:
        reader = LibrdkafkaReader(self._settings, self._partition_count)
        self._track(reader)
        return reader

    def member(self, topics: Sequence[str]) -> Member:
        member = LibrdkafkaMember(self._settings, topics)
        self._track(member)
        return member

    def transactor(self, transactional_id: str, record_limit: int) -> Transactor:
        self._admin.brokers()  # Fencing may take long, and would not say why it cannot connect.
        transactor = LibrdkafkaTransactor(
            self._settings, self._partition_count, transactional_id, record_limit
        )
        self._track(transactor)
        transactor.fence()
        return transactor

    def close(self) -> None:
        handles, self._handles = self._handles, []
        close_all(handle.release for handle in handles if not handle.closed)

    def _track(self, handle: BaseConsumer | BaseProducer) -> None:
        self._handles = [each for each in self._handles if not each.closed]
        self._handles.append(handle)

    def _partition_count(self, topic: str) -> int:
        """Looked up again whenever metadata is due."""
        now = time.monotonic()
        if now >= self._count_expiry.get(topic, now):
            self._counts[topic] = self._look_up(topic)
            self._count_expiry[topic] = now + self._settings.metadata_age
        return self._counts[topic]

    def _look_up(self, topic: str) -> int:
        """Brokers hear of a new topic one by one, so the first "no" is not final."""
        deadline = time.monotonic() + self._settings.request_timeout
        while not (found := self._admin.describe([topic])):
            if time.monotonic() > deadline:
                raise Transient(f"Topic {topic!r} does not exist.")
            time.sleep(0.05)
        return found[topic].partitions
