"""`Member` on kafka-python.

The library throws away a join that ends between two polls, and starts another, so short polls
may never get in. Here a join is a task of its own on the library's I/O thread, which only `poll`
starts and whose result waits for `poll`. That leaves nothing for a rebalance listener to do.
"""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import errors

from streamnb.kafka.client import Partition, Records
from streamnb.kafka.kafka_python.connections import Connections, result_of
from streamnb.kafka.kafka_python.consumer import Consumer


class _Joined(NamedTuple):
    partitions: list[Partition]
    ticket: object


class GroupMember:
    def __init__(self, connections: Connections, topics: Sequence[str]) -> None:
        self._connections = connections
        self._topics = topics
        self._consumer = Consumer(
            connections,
            f"read {', '.join(topics)} in group {connections.group}",
            group_id=connections.group,
            heartbeat_interval_ms=min(1000, connections.options["session_timeout_ms"] // 4),
        )
        self._coordinator = self._consumer.library._coordinator
        self._joining: Any = None
        self._join_ended = threading.Event()
        self._unreported: _Joined | None = None
        self._ticket: object = None
        self._reading: list[Partition] | None = None
        with self._consumer.guard():
            self._consumer.library.subscribe(list(topics))
            self._start_join()

    def poll(self, timeout: float, limit: int) -> list[Records]:
        deadline = time.monotonic() + timeout
        with self._consumer.guard():
            while True:
                self._coordinator.poll_heartbeat()
                if self._joining is None and self._coordinator.need_rejoin():
                    self._start_join()
                left = max(0, deadline - time.monotonic())
                if self._joining is not None:
                    self._await_join(left)
                    return []
                if self._reading is None:
                    time.sleep(0 if self._unreported else left)
                    return []
                records = self._consumer.fetch(left, limit)
                if records or time.monotonic() >= deadline:
                    return records

    def rebalanced(self) -> list[Partition] | None:
        joined, self._unreported = self._unreported, None
        if joined is None:
            return None
        # Not earlier, or records from before the rebalance could be committed under it.
        self._ticket = joined.ticket
        return joined.partitions

    def resume(self, offsets: Mapping[Partition, int]) -> None:
        if self._joining is None and self._unreported is None:
            with self._consumer.guard():
                self._consumer.seek(offsets)
            self._reading = list(offsets)

    def positions(self) -> dict[Partition, int]:
        return {partition: self._consumer.position(partition) for partition in self._reading or ()}

    def epochs(self) -> dict[Partition, int]:
        epochs = {partition: self._consumer.epoch(partition) for partition in self._reading or ()}
        return {partition: epoch for partition, epoch in epochs.items() if epoch >= 0}

    def ticket(self) -> object:
        """The generation as it was joined. The library's turns to -1, unfenced, on eviction."""
        return self._ticket

    def close(self) -> None:
        self._consumer.close()

    def _start_join(self) -> None:
        self._reading = self._unreported = None
        self._join_began = self._in_touch = time.monotonic()
        self._join_ended = ended = threading.Event()
        self._joining = self._consumer.library._manager.call_soon(self._join)
        self._joining.add_both(lambda _: ended.set())

    async def _join(self) -> _Joined:
        library = self._consumer.library
        # Without the topics' partitions, a leader would assign none and then rebalance again.
        while not all(map(library._cluster.partitions_for_topic, self._topics)):
            self._consumer.require_access()
            with suppress(errors.RetriableError):
                await library._cluster.request_update()
        while self._coordinator.need_rejoin():
            await self._coordinator.ensure_active_group_async()
        partitions = sorted(Partition(*each) for each in library.assignment())
        return _Joined(partitions, library.group_metadata())

    def _await_join(self, timeout: float) -> None:
        if self._join_ended.wait(timeout):
            self._unreported = result_of(self._joining, 0)
            self._joining = None
            return
        now = time.monotonic()
        if self._consumer.library._client.connected(self._coordinator.coordinator_id):
            self._in_touch = now
        if now - self._in_touch > self._connections.request_timeout:
            raise errors.KafkaTimeoutError("a topic or the group's coordinator cannot be found")
        # The coordinator waits this long for the slowest of the other members.
        longest = self._connections.options["max_poll_interval_ms"] / 1000
        if now - self._join_began > longest + self._connections.request_timeout:
            raise errors.KafkaTimeoutError("the group's rebalance does not end")
