"""Each call names its action for the error message, and retries its request."""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from streamnb.errors import Transient
from streamnb.kafka.admin import group_requests, topic_requests
from streamnb.kafka.admin.creating import Creation
from streamnb.kafka.admin.requester import Requester
from streamnb.kafka.client import NewTopic, Offset, Partition, Topic
from streamnb.kafka.kafka_python.connections import Connections

_SWEEP = 10.0
"""Seconds between a broker's searches for transactions that have timed out, by default."""


class AdminClient:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._group = connections.group
        self._requester = Requester(connections)

    def cluster_id(self) -> str:
        return str(self._cluster().cluster_id)

    def brokers(self) -> int:
        return len(self._cluster().brokers)

    def _cluster(self) -> Any:
        return self._requester.retry(self._requester.metadata, "describe the cluster")

    def describe(self, topics: Sequence[str]) -> dict[str, Topic]:
        attempt = partial(topic_requests.describe, self._requester, topics)
        return self._requester.retry(attempt, f"describe {_listed(topics)}")

    def settings(self, topic: str) -> dict[str, str]:
        attempt = partial(topic_requests.settings, self._requester, topic)
        return self._requester.retry(attempt, f"read the settings of {topic}", "DescribeConfigs")

    def create(self, topics: Sequence[NewTopic]) -> None:
        names = [topic.name for topic in topics]
        # Asking only for what is missing needs no right to create what is there.
        existing = self.describe(names)
        for topic in topics:
            if topic.name not in existing:
                creation = Creation(self._requester, topic)
                self._requester.retry(creation.attempt, f"create {topic.name}", "Create")
        require_usable = partial(topic_requests.require_usable, self._requester, names)
        self._requester.retry(require_usable, f"create {_listed(names)}")

    def starts(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, topic_requests.EARLIEST, stable=False)

    def ends(self, partitions: Sequence[Partition], stable: bool = False) -> dict[Partition, int]:
        return self._offsets(partitions, topic_requests.LATEST, stable)

    def _offsets(
        self, partitions: Sequence[Partition], which: int, stable: bool
    ) -> dict[Partition, int]:
        attempt = partial(topic_requests.offsets, self._requester, partitions, which, stable)
        topics = _listed(partition.topic for partition in partitions)
        return self._requester.retry(attempt, f"look up offsets in {topics}")

    def epoch_ends(self, epochs: Mapping[Partition, int]) -> dict[Partition, int]:
        attempt = partial(topic_requests.epoch_ends, self._requester, epochs)
        topics = _listed(partition.topic for partition in epochs)
        return self._requester.retry(attempt, f"look up leader epochs in {topics}")

    def delete_before(self, partition: Partition, offset: int) -> None:
        attempt = partial(topic_requests.delete_before, self._requester, partition, offset)
        self._requester.retry(attempt, f"delete old records from {partition}", "Delete")

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, Offset]:
        action = f"read the offsets of group {self._group}"
        attempt = partial(group_requests.committed, self._requester, self._group, partitions)
        longest = self._connections.options["transaction_timeout_ms"] / 1000 + _SWEEP
        deadline = time.monotonic() + longest + self._connections.request_timeout
        while (offsets := self._requester.retry(attempt, action)) is None:
            if time.monotonic() > deadline:
                raise Transient(f"Could not {action}: a transaction that holds them stays open.")
            time.sleep(0.02)
        return offsets

    def members(self) -> int:
        attempt = partial(group_requests.members, self._requester, self._group)
        return self._requester.retry(attempt, f"describe group {self._group}")

    def check_join(self) -> None:
        session_ms = self._connections.options["session_timeout_ms"]
        attempt = partial(group_requests.check_join, self._requester, self._group, session_ms)
        self._requester.retry(attempt, f"join group {self._group}", "Read")

    def close(self) -> None:
        self._requester.close()


def _listed(topics: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(topics))
