"""Single requests to the right broker, repeated while the answer is "not yet" or "not here".

`KafkaAdminClient` repeats few of them, looks the leaders up before each, and cannot wait for a
group's offsets to be stable.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from kafka import errors
from kafka.protocol.metadata import FindCoordinatorRequest, MetadataRequest

from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import Partition
from streamnb.kafka.kafka_python.connections import Connections, result_of
from streamnb.kafka.kafka_python.errors import check

T = TypeVar("T")

BROKER_TIMEOUT_MS = 5000
"""How long a broker may wait for others before it answers."""


class Requester:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        servers = ", ".join(connections.options["bootstrap_servers"])
        try:
            with connections.guard(f"connect to Kafka at {servers}"):
                client = connections.connect(**connections.options)
        except Transient as error:
            protocol = connections.options.get("security_protocol", "PLAINTEXT")
            hint = f"Is a broker there, and is its security.protocol {protocol}?"
            raise Transient(f"{error} {hint}") from error
        self.close = client.close
        self._manager = client._manager
        client._net.start()
        self._leaders: dict[Partition, int] = {}
        self._coordinator: int | None = None
        self._deadline = 0.0

    def retry(self, attempt: Callable[[], T], action: str, operation: str = "Describe") -> T:
        """Repeat `attempt`, which calls the other methods, until it succeeds or time is up."""
        self._deadline = time.monotonic() + self._connections.request_timeout
        pause = 0.01
        with self._connections.guard(action, operation):
            while True:
                try:
                    return attempt()
                except errors.InvalidRequestError as error:
                    raise Fatal(
                        f"Could not {action}: the cluster refuses: {error.args[0]}"
                    ) from None
                except (errors.RetriableError, errors.UnknownBrokerIdError):
                    if time.monotonic() + 2 * pause > self._deadline:
                        raise
                self._leaders.clear()
                self._coordinator = None
                self._manager.cluster.request_update()
                time.sleep(pause)
                pause = min(2 * pause, 0.1)

    def send(self, request: Any, broker: int | None = None) -> Any:
        answer = self._manager.call_soon(self._manager.send, request, broker)
        return result_of(answer, self._deadline - time.monotonic())

    def metadata(self, topics: Iterable[str] = (), broker: int | None = None) -> Any:
        request = MetadataRequest(
            topics=[MetadataRequest.MetadataRequestTopic(name=topic) for topic in topics],
            allow_auto_topic_creation=False,
        )
        return self.send(request, broker)

    def by_leader(self, partitions: Sequence[Partition]) -> dict[int, list[Partition]]:
        if unknown := {p.topic for p in partitions if p not in self._leaders}:
            for topic in self.metadata(unknown).topics:
                check(topic.error_code, topic.name)
                for each in topic.partitions:
                    self._leaders[Partition(topic.name, each.partition_index)] = each.leader_id
        led: dict[int, list[Partition]] = {}
        for partition in partitions:
            if self._leaders.get(partition, -1) < 0:
                raise errors.LeaderNotAvailableError(str(partition))
            led.setdefault(self._leaders[partition], []).append(partition)
        return led

    def coordinator(self) -> int | None:
        if self._coordinator is None:
            group = self._connections.group
            response = self.send(FindCoordinatorRequest(key=group, coordinator_keys=[group]))
            found = response.coordinators[0] if response.coordinators else response
            check(found.error_code, group)
            self._coordinator = found.node_id
        return self._coordinator


def by_topic(partitions: Iterable[Partition]) -> list[tuple[str, list[int]]]:
    numbers: dict[str, list[int]] = {}
    for topic, number in partitions:
        numbers.setdefault(topic, []).append(number)
    return list(numbers.items())
