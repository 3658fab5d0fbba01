"""The client: it answers as an admin, makes the other handles, and closes them all."""

from collections.abc import Sequence
from functools import partial

from streamnb.config import Config
from streamnb.kafka.client import Member, Reader, Transactor
from streamnb.kafka.librdkafka.admin import Admin
from streamnb.kafka.librdkafka.closing import close_all
from streamnb.kafka.librdkafka.consumers import Fetcher, LibrdkafkaMember, LibrdkafkaReader
from streamnb.kafka.librdkafka.producers import Appender, LibrdkafkaTransactor, Sender
from streamnb.kafka.librdkafka.settings import Settings


class LibrdkafkaClient(Admin):
    def __init__(self, config: Config) -> None:
        super().__init__(Settings(config))
        self._handles: list[Fetcher | Sender] = []
        self._appender: Appender | None = None

    def append(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        partition: int | None = None,
    ) -> list[int]:
        if self._appender is None:
            self._appender = Appender(self._settings, self._recent_count)
            self._keep(self._appender)
        return self._appender.append(topic, values, keys, partition)

    def reader(self) -> Reader:
        self._keep(reader := LibrdkafkaReader(self._settings, self._recent_count))
        return reader

    def member(self, topics: Sequence[str]) -> Member:
        self._keep(member := LibrdkafkaMember(self._settings, topics))
        return member

    def transactor(self, transactional_id: str, record_limit: int) -> Transactor:
        self.brokers()  # Fencing may take long, and would not say why it cannot connect.
        transactor = LibrdkafkaTransactor(
            self._settings, self._recent_count, transactional_id, record_limit
        )
        self._keep(transactor)
        transactor.fence()
        return transactor

    def close(self) -> None:
        closers = [handle.release for handle in self._handles if not handle.closed]
        self._handles = []
        close_all([*closers, partial(self._admin.__exit__, None, None, None)])

    def _keep(self, handle: Fetcher | Sender) -> None:
        self._handles = [*(kept for kept in self._handles if not kept.closed), handle]
