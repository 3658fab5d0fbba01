"""Requests about topics and their offsets. Each function is one attempt."""

import base64
from collections.abc import Sequence
from uuid import UUID

from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest, DeleteRecordsRequest, DescribeConfigsRequest
from kafka.protocol.consumer import ListOffsetsRequest

from streamnb.kafka.admin.requester import Requester, by_topic
from streamnb.kafka.client import NewTopic, Partition, Topic
from streamnb.kafka.kafka_python.errors import check

EARLIEST, LATEST = -2, -1
_TOPIC_RESOURCE = 2
_BROKER_TIMEOUT_MS = 5000


def describe(
    requester: Requester, names: Sequence[str], broker: int | None = None
) -> dict[str, Topic]:
    found = {}
    for topic in requester.metadata(names, broker).topics:
        if topic.error_code != errors.UnknownTopicOrPartitionError.errno:
            check(topic.error_code, topic.name)
            found[topic.name] = Topic(_spelled(topic.topic_id), len(topic.partitions))
    return found


def _spelled(topic_id: UUID | None) -> str:
    raw = (topic_id or UUID(int=0)).bytes
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def settings(requester: Requester, topic: str) -> dict[str, str]:
    request = DescribeConfigsRequest(resources=[(_TOPIC_RESOURCE, topic, None)])
    [result] = requester.send(request).results
    check(result.error_code, topic)
    return {each.name: each.value for each in result.configs if each.value is not None}


def create(requester: Requester, topics: Sequence[NewTopic]) -> None:
    # Asking only for what is missing needs no right to create what is there.
    existing = describe(requester, [topic.name for topic in topics])
    missing = [
        CreateTopicsRequest.CreatableTopic(
            name=topic.name,
            num_partitions=topic.partitions,
            replication_factor=topic.replicas,
            configs=list(topic.settings.items()),
        )
        for topic in topics
        if topic.name not in existing
    ]
    if missing:
        request = CreateTopicsRequest(topics=missing, timeout_ms=_BROKER_TIMEOUT_MS)
        for result in requester.send(request, requester.metadata().controller_id).topics:
            if result.error_code != errors.TopicAlreadyExistsError.errno:
                check(result.error_code, f"{result.name}: {result.error_message}")


def require_usable(requester: Requester, names: Sequence[str]) -> None:
    """Brokers hear of a new topic one by one, and its leaders take office later still."""
    for broker in requester.metadata().brokers:
        found = describe(requester, names, broker.node_id)
        if missing := set(names) - set(found):
            raise errors.UnknownTopicOrPartitionError(", ".join(missing))
        partitions = [Partition(name, n) for name in names for n in range(found[name].partitions)]
        offsets(requester, partitions, LATEST)


def offsets(
    requester: Requester, partitions: Sequence[Partition], which: int, stable: bool = False
) -> dict[Partition, int]:
    wanted = ListOffsetsRequest.ListOffsetsTopic.ListOffsetsPartition
    found = {}
    for leader, led in requester.by_leader(partitions).items():
        topics = [
            (topic, [wanted(partition_index=n, timestamp=which) for n in numbers])
            for topic, numbers in by_topic(led)
        ]
        request = ListOffsetsRequest(replica_id=-1, isolation_level=int(stable), topics=topics)
        for topic in requester.send(request, leader).topics:
            for each in topic.partitions:
                partition = Partition(topic.name, each.partition_index)
                check(each.error_code, str(partition))
                found[partition] = each.offset
    return found


def delete_before(requester: Requester, partition: Partition, offset: int) -> None:
    [leader] = requester.by_leader([partition])
    request = DeleteRecordsRequest(
        topics=[(partition.topic, [(partition.number, offset)])], timeout_ms=_BROKER_TIMEOUT_MS
    )
    [topic] = requester.send(request, leader).topics
    code = topic.partitions[0].error_code
    if code == errors.OffsetOutOfRangeError.errno:
        raise errors.OffsetOutOfRangeError({partition: offset})
    check(code, partition)
