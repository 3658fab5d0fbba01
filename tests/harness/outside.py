"""Kafka as the service's users see it: through plain clients, and none of streamnb's adapters."""

import json
import time
import uuid
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from kafka import KafkaAdminClient

_PATIENCE = 60
_QUIET = {"log_level": 0, "reconnect.backoff.max.ms": 500, "error_cb": lambda _: None}


class Record(NamedTuple):
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: dict[str, bytes | None]

    @property
    def json(self):
        return json.loads(self.value)


class Outside:
    def __init__(self, address, group):
        self.address = address
        self._options = _QUIET | {"bootstrap.servers": address}
        self._producers = {}
        self._looker = self._consumer(group, "read_uncommitted")

    def admin(self):
        """A new `KafkaAdminClient`, for use in `with`."""
        return KafkaAdminClient(bootstrap_servers=self.address)

    def producer(self, **options):
        """A confluent-kafka producer, the same one for the same options."""
        key = tuple(options.items())
        if key not in self._producers:
            always = {"enable.idempotence": True, "sticky.partitioning.linger.ms": 0}
            always |= {"message.max.bytes": 32 << 20, "retry.backoff.ms": 10}
            self._producers[key] = Producer(self._options | always | options)
            if "transactional.id" in options:
                self._producers[key].init_transactions(_PATIENCE)
        return self._producers[key]

    def metadata(self, topic=None):
        return _insist(self._looker.list_topics, topic, 5)

    def partitions(self, topic):
        """How many the topic has: none if it does not exist."""
        return len(self.metadata(topic).topics[topic].partitions)

    def spans(self, topic):
        """The first offset and the high watermark of each partition."""
        return [
            _insist(self._looker.get_watermark_offsets, TopicPartition(topic, number), 5)
            for number in range(self.partitions(topic))
        ]

    def committed(self, topic):
        """The group's offset in each partition; negative where it has none."""
        partitions = [TopicPartition(topic, number) for number in range(self.partitions(topic))]
        return [found.offset for found in _insist(self._looker.committed, partitions, 5)]

    def read(self, topic):
        """Every committed record, by partition and offset. Waits for open transactions to end."""
        spans = {n: span for n, span in enumerate(self.spans(topic)) if span[0] < span[1]}
        records, deadline = [], time.monotonic() + _PATIENCE
        with closing(self._consumer(uuid.uuid4().hex, "read_committed")) as consumer:
            consumer.assign([TopicPartition(topic, n, start) for n, (start, _) in spans.items()])
            while spans:
                assert time.monotonic() < deadline, f"a transaction stays open in {topic}"
                for message in consumer.consume(10_000, 0.02):
                    if not (error := message.error()):
                        records.append(_record(message))
                    elif error.code() != KafkaError._PARTITION_EOF:
                        raise KafkaException(error)
                    elif message.offset() >= spans.get(message.partition(), (0, 0))[1]:
                        spans.pop(message.partition(), None)
        return sorted(records, key=lambda record: record[:2])

    def close(self):
        self._looker.close()
        self.forget_producers()

    def forget_producers(self):
        """New ones will know of partitions that have been added."""
        while self._producers:
            self._producers.popitem()[1].purge()

    def _consumer(self, group, isolation):
        options = {"group.id": group, "isolation.level": isolation, "enable.auto.commit": False}
        options |= {"enable.partition.eof": True, "auto.offset.reset": "earliest"}
        return Consumer(self._options | options | {"fetch.wait.max.ms": 20})


def _record(message):
    place = message.partition(), message.offset(), message.timestamp()[1]
    return Record(*place, message.key(), message.value(), dict(message.headers() or ()))


def _insist(call, *arguments):
    """Leaders and coordinators may be on the move."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            if (answer := call(*arguments)) is not None:
                return answer
        except KafkaException:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline + 5, f"no answer about {arguments[0]}"
        time.sleep(0.05)
