"""Requests about the consumer group. Each function is one attempt."""

from collections.abc import Sequence

from kafka import errors
from kafka.protocol.admin import DescribeGroupsRequest
from kafka.protocol.consumer import JoinGroupRequest, OffsetFetchRequest

from streamnb.kafka.admin.requester import Requester, by_topic
from streamnb.kafka.client import Offset, Partition
from streamnb.kafka.kafka_python.errors import check


def committed(
    requester: Requester, group: str, partitions: Sequence[Partition]
) -> dict[Partition, Offset] | None:
    """None while an open transaction holds any of the offsets.

    The consumer's own `committed` may answer from an earlier call that timed out.
    """
    request = OffsetFetchRequest(
        group_id=group, topics=by_topic(partitions), require_stable=True, version=7
    )
    response = requester.send(request, requester.coordinator())
    check(response.error_code, group)
    found = {}
    for topic in response.topics:
        for each in topic.partitions:
            if each.error_code == errors.UnstableOffsetCommitError.errno:
                return None
            check(each.error_code, topic.name)
            if each.committed_offset >= 0:
                # confluent-kafka, which any worker may have used, ends each note with a NUL.
                note = (each.metadata or "").removesuffix("\0")
                partition = Partition(topic.name, each.partition_index)
                found[partition] = Offset(each.committed_offset, note)
    return found


def check_join(requester: Requester, group: str, session_ms: int) -> None:
    """Rejoin under an id that the group never gave out: that is the last thing a broker checks."""
    request = JoinGroupRequest(
        group_id=group,
        session_timeout_ms=session_ms,
        rebalance_timeout_ms=session_ms,
        member_id="streamnb-check",
        protocol_type="consumer",
        protocols=[("range", b"")],
    )
    code = requester.send(request, requester.coordinator()).error_code
    if code != errors.UnknownMemberIdError.errno:
        check(code, group)


def members(requester: Requester, group: str) -> int:
    request = DescribeGroupsRequest(groups=[group])
    [found] = requester.send(request, requester.coordinator()).groups
    if found.error_code != errors.GroupIdNotFoundError.errno:
        check(found.error_code, group)
    return len(found.members)
