"""Makes kafka-python's consumers and producers, and closes them all."""

from collections.abc import Sequence

from streamnb.kafka.client import Member, Reader, Transactor
from streamnb.kafka.kafka_python.connections import Connections
from streamnb.kafka.kafka_python.member import GroupMember
from streamnb.kafka.kafka_python.producer import Appender
from streamnb.kafka.kafka_python.reader import PartitionReader
from streamnb.kafka.kafka_python.transactor import TransactionalProducer


class KafkaPythonAdapter:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._appenders: dict[int | None, Appender] = {}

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
            self._appenders[record_limit] = Appender(self._connections, record_limit)
        return self._appenders[record_limit].append(topic, values, keys, partition, timestamps)

    def reader(self) -> Reader:
        return PartitionReader(self._connections)

    def member(self, topics: Sequence[str]) -> Member:
        return GroupMember(self._connections, topics)

    def transactor(self, transactional_id: str, record_limit: int) -> Transactor:
        return TransactionalProducer(self._connections, transactional_id, record_limit)

    def close(self) -> None:
        self._connections.close()
