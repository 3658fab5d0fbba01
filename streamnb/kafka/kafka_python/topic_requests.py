"""Requests about topics and their offsets. Each function is one attempt."""

import base64
from collections.abc import Sequence
from uuid import UUID

from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest, DeleteRecordsRequest, DescribeConfigsRequest
from kafka.protocol.consumer import ListOffsetsRequest

from streamnb.kafka.client import NewTopic, Partition, Topic
from streamnb.kafka.kafka_python.asking import Asker, by_topic
from streamnb.kafka.kafka_python.errors import check

EARLIEST, LATEST = -2, -1
_TOPIC_RESOURCE = 2
_BROKER_TIMEOUT_MS = 5000


def describe(asker: Asker, names: Sequence[str], broker: int | None = None) -> dict[str, Topic]:
    found = {}
    for topic in asker.metadata(names, broker).topics:
        if topic.error_code != errors.UnknownTopicOrPartitionError.errno:
            check(topic.error_code, topic.name)
            spelled = base64.urlsafe_b64encode((topic.topic_id or UUID(int=0)).bytes).rstrip(b"=")
            found[topic.name] = Topic(spelled.decode(), len(topic.partitions))
    return found


def settings(asker: Asker, topic: str) -> dict[str, str]:
    request = DescribeConfigsRequest(resources=[(_TOPIC_RESOURCE, topic, None)])
    [result] = asker.ask(request).results
    check(result.error_code, topic)
    return {each.name: each.value for each in result.configs if each.value is not None}


def create(asker: Asker, topics: Sequence[NewTopic]) -> None:
    # Asking only for what is missing needs no right to create what is there.
    existing = describe(asker, [topic.name for topic in topics])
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
        for result in asker.ask(request, asker.metadata().controller_id).topics:
            if result.error_code != errors.TopicAlreadyExistsError.errno:
                check(result.error_code, f"{result.name}: {result.error_message}")


def require_usable(asker: Asker, names: Sequence[str]) -> None:
    """Brokers hear of a new topic one by one, and its leaders take office later still."""
    for broker in asker.metadata().brokers:
        found = describe(asker, names, broker.node_id)
        if missing := set(names) - set(found):
            raise errors.UnknownTopicOrPartitionError(", ".join(missing))
        partitions = [Partition(name, n) for name in names for n in range(found[name].partitions)]
        offsets(asker, partitions, LATEST)


def offsets(
    asker: Asker, partitions: Sequence[Partition], which: int, stable: bool = False
) -> dict[Partition, int]:
    wanted = ListOffsetsRequest.ListOffsetsTopic.ListOffsetsPartition
    found = {}
    for leader, led in asker.by_leader(partitions).items():
        topics = [
            (topic, [wanted(partition_index=n, timestamp=which) for n in numbers])
            for topic, numbers in by_topic(led)
        ]
        request = ListOffsetsRequest(replica_id=-1, isolation_level=int(stable), topics=topics)
        for topic in asker.ask(request, leader).topics:
            for each in topic.partitions:
                partition = Partition(topic.name, each.partition_index)
                check(each.error_code, str(partition))
                found[partition] = each.offset
    return found


def delete_before(asker: Asker, partition: Partition, offset: int) -> None:
    [leader] = asker.by_leader([partition])
    request = DeleteRecordsRequest(
        topics=[(partition.topic, [(partition.number, offset)])], timeout_ms=_BROKER_TIMEOUT_MS
    )
    code = asker.ask(request, leader).topics[0].partitions[0].error_code
    check(code, {partition: offset} if code == errors.OffsetOutOfRangeError.errno else partition)
