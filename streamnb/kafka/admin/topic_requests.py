"""Requests about topics and their offsets. Each function is one attempt."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from kafka import errors
from kafka.protocol.admin import DeleteRecordsRequest, DescribeConfigsRequest
from kafka.protocol.consumer import ListOffsetsRequest, OffsetForLeaderEpochRequest

from streamnb.errors import Fatal
from streamnb.kafka.admin.requester import BROKER_TIMEOUT_MS, Requester, by_topic
from streamnb.kafka.client import NO_TOPIC_ID, Partition, Topic
from streamnb.kafka.kafka_python.errors import check

EARLIEST, LATEST = -2, -1
_TOPIC_RESOURCE = 2
_METADATA_WITH_IDS = 10


def describe(
    requester: Requester, names: Sequence[str], broker: int | None = None
) -> dict[str, Topic]:
    found = {}
    response = requester.metadata(names, broker)
    if response.API_VERSION < _METADATA_WITH_IDS:
        raise _without_ids("This broker has no topic ids")
    for topic in response.topics:
        if topic.error_code != errors.UnknownTopicOrPartitionError.errno:
            check(topic.error_code, topic.name)
            found[topic.name] = _described(topic)
    return found


def _described(topic: Any) -> Topic:
    topic_id = _spelled(topic.topic_id)
    if topic_id == NO_TOPIC_ID:
        raise _without_ids(f"Topic {topic.name!r} has no topic id")
    replicas = min((len(each.replica_nodes) for each in topic.partitions), default=0)
    return Topic(topic_id, len(topic.partitions), replicas)


def _without_ids(subject: str) -> Fatal:
    return Fatal(
        f"{subject}, so a topic that is deleted and made anew would go unnoticed. streamnb needs "
        "Kafka 2.8 or later, with an inter.broker.protocol.version of at least 2.8."
    )


def _spelled(topic_id: UUID | None) -> str:
    raw = (topic_id or UUID(int=0)).bytes
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def settings(requester: Requester, topic: str) -> dict[str, str]:
    request = DescribeConfigsRequest(resources=[(_TOPIC_RESOURCE, topic, None)])
    [result] = requester.send(request).results
    check(result.error_code, topic)
    return {each.name: each.value for each in result.configs if each.value is not None}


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


def epoch_ends(requester: Requester, epochs: Mapping[Partition, int]) -> dict[Partition, int]:
    wanted = OffsetForLeaderEpochRequest.OffsetForLeaderTopic.OffsetForLeaderPartition
    found = {}
    for leader, led in requester.by_leader(list(epochs)).items():
        topics = [
            (topic, [wanted(partition=n, leader_epoch=epochs[Partition(topic, n)]) for n in own])
            for topic, own in by_topic(led)
        ]
        request = OffsetForLeaderEpochRequest(replica_id=-1, topics=topics)
        for topic in requester.send(request, leader).topics:
            for each in topic.partitions:
                partition = Partition(topic.topic, each.partition)
                check(each.error_code, str(partition))
                if each.end_offset >= 0:
                    found[partition] = each.end_offset
    return found


def delete_before(requester: Requester, partition: Partition, offset: int) -> None:
    [leader] = requester.by_leader([partition])
    request = DeleteRecordsRequest(
        topics=[(partition.topic, [(partition.number, offset)])], timeout_ms=BROKER_TIMEOUT_MS
    )
    [topic] = requester.send(request, leader).topics
    code = topic.partitions[0].error_code
    if code == errors.OffsetOutOfRangeError.errno:
        raise errors.OffsetOutOfRangeError({partition: offset})
    check(code, partition)
