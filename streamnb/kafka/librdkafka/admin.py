"""Questions about the cluster, its topics and the group."""

import base64
import struct
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka import admin as api
from confluent_kafka.cimpl import NewTopic as TopicRequest

from streamnb.errors import Transient
from streamnb.kafka.client import NewTopic, Offset, Partition, Topic
from streamnb.kafka.librdkafka.errors import Errors
from streamnb.kafka.librdkafka.settings import Settings

_api: Any = api  # for the names that its type hints leave out
_SLICE = 0.05
_ABORT_DELAY = 15  # A broker looks for transactions that have timed out every 10 s.
# Brokers hear of new topics and leaders one by one.
_ASK_AGAIN = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._NOENT,
    KafkaError._TRANSPORT,
)


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._errors = Errors(settings.common)
        self._timeout = settings.request_timeout
        self._counts: dict[str, tuple[int, float]] = {}
        with self._errors.trying_to("start a client"):
            self._admin = api.AdminClient(settings.common | self._errors.callbacks)

    def cluster_id(self) -> str:
        return str(self._cluster().cluster_id)

    def brokers(self) -> int:
        return len(self._cluster().nodes)

    def describe(self, topics: Sequence[str]) -> dict[str, Topic]:
        found = {topic: self._describe(topic) for topic in topics}
        return {name: topic for name, topic in found.items() if topic}

    def settings(self, topic: str) -> dict[str, str]:
        request = partial(self._admin.describe_configs, [_api.ConfigResource("topic", topic)])
        (entries,) = self._ask(f"read the settings of topic {topic!r}", request).values()
        return {name: entry.value for name, entry in entries.items() if entry.value is not None}

    def create(self, topics: Sequence[NewTopic]) -> None:
        # Asking to create one that exists would need a right that the user may not have.
        existing = self.describe([topic.name for topic in topics])
        for topic in topics:
            self._counts.pop(topic.name, None)
            if topic.name not in existing:
                new = TopicRequest(
                    topic.name, topic.partitions, topic.replicas, config=dict(topic.settings)
                )
                request = partial(self._admin.create_topics, [new])
                self._ask(f"create topic {topic.name!r}", request, KafkaError.TOPIC_ALREADY_EXISTS)
        for topic in topics:
            self.ends([Partition(topic.name, n) for n in range(self._recent_count(topic.name))])

    def starts(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        return self._offsets(
            partitions, _api.OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED
        )

    def ends(self, partitions: Sequence[Partition], stable: bool = False) -> dict[Partition, int]:
        level = IsolationLevel.READ_COMMITTED if stable else IsolationLevel.READ_UNCOMMITTED
        return self._offsets(partitions, _api.OffsetSpec.latest(), level)

    def delete_before(self, partition: Partition, offset: int) -> None:
        request = partial(self._admin.delete_records, [TopicPartition(*partition, offset)])
        self._ask(f"delete old records of {partition}", request)

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, Offset]:
        if not partitions:
            return {}
        group = self._settings.group
        action = f"read the offsets of group {group!r} in {_topics(partitions)}"
        query = ConsumerGroupTopicPartitions(group, [TopicPartition(*p) for p in partitions])
        request = partial(self._admin.list_consumer_group_offsets, [query], require_stable=True)
        deadline = time.monotonic() + self._settings.write_timeout + _ABORT_DELAY
        while True:
            places = self._ask(action, request)[group].topic_partitions
            error = next((place.error for place in places if place.error), None)
            if error is None:
                return {
                    Partition(place.topic, place.partition): Offset(
                        place.offset, place.metadata or ""
                    )
                    for place in places
                    if place.offset >= 0
                }
            if error.code() != KafkaError.UNSTABLE_OFFSET_COMMIT or time.monotonic() > deadline:
                raise self._errors.translate(error, action)
            time.sleep(_SLICE)

    def members(self) -> int:
        group = self._settings.group
        request = partial(self._admin.describe_consumer_groups, [group])
        found = self._ask(f"describe group {group!r}", request, KafkaError.GROUP_ID_NOT_FOUND)
        return len(found[group].members) if found else 0

    def _cluster(self) -> Any:
        def request(request_timeout: float) -> dict[str, Future[Any]]:
            return {"cluster": self._admin.describe_cluster(request_timeout=request_timeout)}

        return self._ask("describe the cluster", request)["cluster"]

    def _describe(self, topic: str) -> Topic | None:
        request = partial(self._admin.describe_topics, TopicCollection([topic]))
        found = self._ask(f"describe topic {topic!r}", request, KafkaError.UNKNOWN_TOPIC_OR_PART)
        if not found or not found[topic].partitions:
            return None
        uuid = found[topic].topic_id
        bits = struct.pack(
            ">qq", uuid.get_most_significant_bits(), uuid.get_least_significant_bits()
        )
        return Topic(
            base64.urlsafe_b64encode(bits).decode().rstrip("="), len(found[topic].partitions)
        )

    def _partition_count(self, topic: str) -> int:
        deadline = time.monotonic() + self._timeout
        while (found := self._describe(topic)) is None:
            if time.monotonic() > deadline:
                raise Transient(f"Topic {topic!r} does not exist.")
            time.sleep(_SLICE)
        return found.partitions

    def _recent_count(self, topic: str) -> int:
        """The topic's partitions, asked for again whenever metadata is due."""
        now = time.monotonic()
        if topic not in self._counts or now > self._counts[topic][1]:
            self._counts[topic] = self._partition_count(topic), now + self._settings.metadata_age
        return self._counts[topic][0]

    def _offsets(
        self, partitions: Sequence[Partition], which: object, level: IsolationLevel
    ) -> dict[Partition, int]:
        if not partitions:
            return {}
        for partition in partitions:
            self._recent_count(partition.topic)  # Of a denied topic, the library says "no leaders".
        query: Any = {TopicPartition(*partition): which for partition in partitions}
        request = partial(self._admin.list_offsets, query, isolation_level=level)
        found = self._ask(f"look up the offsets of {_topics(partitions)}", request)
        return {Partition(at.topic, at.partition): info.offset for at, info in found.items()}

    def _ask(
        self, action: str, request: Callable[..., dict[Any, Future[Any]]], harmless: int = 0
    ) -> dict[Any, Any]:
        """The results of a request's futures, or none if it fails with the harmless error code."""
        deadline = time.monotonic() + self._timeout
        with self._errors.trying_to(action):
            while True:
                futures = request(request_timeout=max(deadline - time.monotonic(), 0.5))
                while wait(futures.values(), _SLICE).not_done:
                    self._admin.poll(0)
                    self._errors.check()
                    if time.monotonic() > deadline + 1:
                        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
                try:
                    return {key: future.result() for key, future in futures.items()}
                except KafkaException as exception:
                    code = exception.args[0].code()
                    if code == harmless:
                        return {}
                    if code not in _ASK_AGAIN or time.monotonic() > deadline:
                        raise
                time.sleep(_SLICE)


def _topics(partitions: Sequence[Partition]) -> str:
    return ", ".join(sorted({repr(partition.topic) for partition in partitions}))
