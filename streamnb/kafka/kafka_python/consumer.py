"""The fetching that readers and members share.

`KafkaConsumer.poll` is not used. It would join the group in a way that loses the result (see
`member`), and while one partition's records wait to be taken it fetches the others alone: if they
are idle, the broker holds that request, and the busy partition's next one queues behind it.
"""

import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Any

from kafka import KafkaConsumer, TopicPartition, errors

from streamnb.kafka.client import POLL_BYTES, Partition, Records
from streamnb.kafka.closing import close_all, quietly
from streamnb.kafka.kafka_python.connections import Connections, StickyGuard, result_of
from streamnb.kafka.kafka_python.unpacking import TolerantRecords

_RETRY = 0.02
_LONGEST_WAIT = 0.5
_TOP_UP = 0.002
_FEW = 1000
_LARGEST_HANDFUL = 128
_SIZES = attrgetter("serialized_key_size", "serialized_value_size", "serialized_header_size")
_LEAVE_TIMEOUT_MS = 1000


class Consumer:
    def __init__(self, connections: Connections, action: str, **settings: Any) -> None:
        self._connections = connections
        self.action = action
        # After an error in unpacking, a fetch would never return.
        self._sticky = StickyGuard(connections)
        with self.guard():
            self.library = connections.make(
                KafkaConsumer,
                enable_auto_commit=False,
                auto_offset_reset="none",
                isolation_level="read_committed",
                fetch_max_wait_ms=min(500, int(connections.request_timeout * 500)),
                fetch_max_bytes=16 << 20,
                max_partition_fetch_bytes=2 << 20,
                **settings,
            )
        connections.closers.append(self._close)
        self._fetcher = self.library._fetcher
        self._fetcher.PartitionRecords = self._partition_records
        self._answered = threading.Event()
        self._silent_since: float | None = None

    def guard(self) -> AbstractContextManager[None]:
        return self._sticky.guard(self.action, "Read")

    def seek(self, offsets: Mapping[Partition, int]) -> None:
        self._on_io_thread(self._cancel_fetches)
        self._silent_since = None
        for partition, offset in offsets.items():
            self.library.seek(TopicPartition(*partition), offset)

    def position(self, partition: Partition) -> int:
        return int(self.library._subscription.assignment[partition].position.offset)

    def epoch(self, partition: Partition) -> int:
        """Negative until something has been read."""
        return int(self.library._subscription.assignment[partition].position.leader_epoch)

    def fetch(self, timeout: float, limit: int) -> list[Records]:
        """What has arrived and, if that is little, what one wait of up to `timeout` brings.

        What has arrived was fetched as the last call ended. Without a brief wait for the next
        answer, all that came since would be late by a whole transaction.
        """
        self._answered.clear()
        fetched = self._take(limit)
        count = sum(len(records.offsets) for records in fetched)
        if timeout > 0 and count < min(limit, _FEW) and (self._drained() or not fetched):
            self._answered.wait(min(timeout, _TOP_UP if fetched else self._idle_wait()))
            fetched += self._take(limit - count)
        return fetched

    def _idle_wait(self) -> float:
        """Short if a fetch is due but could not be sent, since no answer would end the wait."""
        if self.library.assignment() and not self._fetcher.in_flight_fetches():
            return _RETRY
        return _LONGEST_WAIT

    def require_access(self) -> None:
        if denied := self.library._cluster.unauthorized_topics:
            raise errors.TopicAuthorizationFailedError(", ".join(sorted(denied)))

    def _take(self, limit: int) -> list[Records]:
        self._fetcher.maybe_validate_positions()
        self._fetcher.validate_offsets_if_needed()
        fetched = self._unpack_up_to(limit)
        if self._drained() and (partitions := self.library.assignment()):
            self._require_answers()
            leaders = set(map(self.library._cluster.leader_for_partition, partitions))
            if not leaders <= self._fetcher._nodes_with_pending_fetch_requests:
                self._on_io_thread(self._send_fetches)
        return [_columns(Partition(*where), records) for where, records in fetched.items()]

    def _unpack_up_to(self, limit: int) -> dict[Any, list[Any]]:
        """The library decompresses a batch only when it is asked for a record of it."""
        fetched: dict[Any, list[Any]] = {}
        count, room = 0, POLL_BYTES
        while count < limit and room > 0:
            wanted = min(count + 4, _LARGEST_HANDFUL, limit - count)
            handful = self._fetcher.fetched_records(wanted)[0]
            if not handful:
                break
            for where, records in handful.items():
                fetched.setdefault(where, []).extend(records)
                count += len(records)
                room -= sum(map(sum, map(_SIZES, records)))
        return fetched

    def _partition_records(
        self, offset: int, where: Any, *rest: Any, **options: Any
    ) -> TolerantRecords:
        """An empty answer would wipe the position's epoch, by which a cut log is noticed."""
        records = TolerantRecords(offset, where, *rest, **options)
        records.leader_epoch = self.epoch(where)
        return records

    def _drained(self) -> bool:
        return not (self._fetcher._completed_fetches or self._fetcher._next_partition_records)

    def _require_answers(self) -> None:
        self.require_access()
        since = self._silent_since
        if since is not None and time.monotonic() - since > self._connections.request_timeout:
            raise errors.KafkaTimeoutError("the topic is gone, or no broker answers for it")

    def _on_io_thread(self, call: Any) -> None:
        result_of(self.library._manager.call_soon(call), self._connections.request_timeout)

    async def _send_fetches(self) -> None:
        if self._drained():  # an answer may have come meanwhile
            self._silent_since = self._silent_since or time.monotonic()
            for fetch in await self._fetcher._send_fetches_async():
                if not fetch.failed():
                    fetch.add_callback(self._note_answer)
                    fetch.add_both(lambda _: self._answered.set())

    def _note_answer(self, _: object) -> None:
        self._silent_since = None

    def _cancel_fetches(self) -> None:
        """A fetch that waits at the old position would hold up the first at the new."""
        for broker in list(self._fetcher._nodes_with_pending_fetch_requests):
            self.library._manager.close(broker)

    def close(self) -> None:
        if self._close in self._connections.closers:
            self._connections.closers.remove(self._close)
            close_all([self._close])

    def _close(self) -> None:
        quietly(lambda: self.library.close(autocommit=False, timeout_ms=_LEAVE_TIMEOUT_MS))
        quietly(self.library._client.close)


def _columns(partition: Partition, records: list[Any]) -> Records:
    _, _, _, offsets, timestamps, _, keys, values, headers, *_ = zip(*records, strict=True)
    return Records(partition, list(offsets), list(timestamps), list(keys), list(values), headers)
