"""The client: it makes librdkafka's consumers and producers, and closes them all."""

import time
from collections.abc import Sequence

from streamnb.config import Config
from streamnb.errors import Transient
from streamnb.kafka.client import Member, Reader, Transactor
from streamnb.kafka.closing import close_all
from streamnb.kafka.kafka_python import KafkaPythonClient
from streamnb.kafka.librdkafka.consumers import Fetcher, LibrdkafkaMember, LibrdkafkaReader
from streamnb.kafka.librdkafka.producers import Appender, LibrdkafkaTransactor, Sender
from streamnb.kafka.librdkafka.settings import Settings


class LibrdkafkaClient(KafkaPythonClient):
    """Every record passes through librdkafka. The rare admin requests stay with kafka-python.

    librdkafka's own admin client can crash the process when the group's coordinator moves
    (https://github.com/confluentinc/librdkafka/issues/5040), and confluent-kafka reads past the
    end of an offset's note.
    """

    def __init__(self, config: Config) -> None:
        self._settings = Settings(config)
        super().__init__(config)
        self._handles: list[Fetcher | Sender] = []
        self._plain_producer: Appender | None = None
        self._counts: dict[str, tuple[int, float]] = {}

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        partition: int | None = None,
    ) -> list[int]:
        if self._plain_producer is None:
            self._plain_producer = Appender(self._settings, self._partition_count)
            self._keep(self._plain_producer)
        return self._plain_producer.append(topic, values, keys, partition)

    def reader(self) -> Reader:
        self._keep(reader := LibrdkafkaReader(self._settings, self._partition_count))
        return reader

    def member(self, topics: Sequence[str]) -> Member:
        self._keep(member := LibrdkafkaMember(self._settings, topics))
        return member

    def transactor(self, transactional_id: str, record_limit: int) -> Transactor:
        self.brokers()  # Fencing may take long, and would not say why it cannot connect.
        transactor = LibrdkafkaTransactor(
            self._settings, self._partition_count, transactional_id, record_limit
        )
        self._keep(transactor)
        transactor.fence()
        return transactor

    def close(self) -> None:
        closers = [handle.release for handle in self._handles if not handle.closed]
        self._handles = []
        close_all([*closers, super().close])

    def _keep(self, handle: Fetcher | Sender) -> None:
        self._handles = [*(kept for kept in self._handles if not kept.closed), handle]

    def _partition_count(self, topic: str) -> int:
        """Asked for again whenever metadata is due."""
        now = time.monotonic()
        if topic not in self._counts or now > self._counts[topic][1]:
            # Brokers hear of a new topic one by one.
            while not (found := self.describe([topic])):
                if time.monotonic() > now + self._settings.request_timeout:
                    raise Transient(f"Topic {topic!r} does not exist.")
                time.sleep(0.05)
            self._counts[topic] = found[topic].partitions, now + self._settings.metadata_age
        return self._counts[topic][0]
