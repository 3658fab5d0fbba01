"""The partitions of the join that a worker owns."""

import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from streamnb.join.turn import Part
from streamnb.kafka.client import Partition, Records
from streamnb.pipeline.router import Router
from streamnb.service.connection import Connection
from streamnb.service.join.partition import JoinPartition
from streamnb.service.join.watermark import Watermark
from streamnb.service.log.replica import Replica
from streamnb.service.outbox import Outbox
from streamnb.state.progress import digest_of

FOLDER = "join"
_TICK_EVERY = 0.5


class Joiner:
    def __init__(self, connection: Connection, replica: Replica, state_dir: Path) -> None:
        self._connection, self._replica, self._folder = connection, replica, state_dir / FOLDER
        self._owned: dict[Partition, JoinPartition] = {}
        self._watermark = Watermark(connection, replica)
        self._next_tick = 0.0

    @property
    def partitions(self) -> int:
        """How many the ids are spread over. That is fixed for good: any added later stay empty."""
        return self._replica.ledger.agreement.join_partitions[self._connection.topics.join_id]

    @property
    def live(self) -> list[JoinPartition]:
        return [part for part in self._owned.values() if part.rebuild_from is None]

    @property
    def busy(self) -> bool:
        return any(part.busy for part in self._owned.values())

    @property
    def rebuilding(self) -> dict[Partition, int]:
        """The partitions whose store is being rebuilt, and how far they have been read."""
        offsets = {partition: part.rebuild_from for partition, part in self._owned.items()}
        return {partition: offset for partition, offset in offsets.items() if offset is not None}

    def assign(self, offsets: dict[Partition, int]) -> None:
        """A partition that is still at its offset has had no other owner, and keeps its index."""
        for partition, part in list(self._owned.items()):
            if part.rebuild_from is not None or offsets.get(partition) != part.offset:
                self._owned.pop(partition).close()
        for partition, offset in offsets.items():
            if partition.topic == self._connection.topics.join and partition not in self._owned:
                self._folder.mkdir(exist_ok=True)
                self._owned[partition] = JoinPartition(
                    self._connection,
                    partition,
                    self._folder,
                    offset,
                    self._holds,
                    self._replica.router.targets,
                )

    def _holds(self, source: str, commit: int, tenant: str) -> bool:
        return self._replica.ledger.progress.holds(source, commit, tenant)

    def rebuild(self, positions: dict[Partition, int]) -> bool:
        """Returns whether a store has become complete."""
        before = self.rebuilding
        for partition in before:
            self._owned[partition].rebuild(positions[partition])
        return len(self.rebuilding) < len(before)

    def process(self, router: Router, polled: list[Records], outbox: Outbox) -> None:
        """Join what has arrived, or rebuild a store from it."""
        for partition in self.rebuilding:
            self._owned[partition].restore(_own(polled, partition))
        for part in self.live:
            self._drive(router, part, part.read(_own(polled, part.partition)), outbox)

    def finish(self, router: Router, outbox: Outbox) -> None:
        """Act on the ticks, and add all that has changed to the transaction."""
        for part in self.live:
            self._drive(router, part, part.act_on_tick(), outbox)
            part.finish(outbox)

    def _drive(
        self, router: Router, partition: JoinPartition, parts: Iterable[Part], outbox: Outbox
    ) -> None:
        observe = partial(outbox.note, router.models.settings)
        for part in parts:
            tasks = {target: task for target, task in part.tasks.items() if task.steps}
            if tasks:
                is_void = partial(self._awaits_erasure, partition)
                router.process(router.read([]), tasks, observe, is_void)

    def _awaits_erasure(self, partition: JoinPartition, tenant: str) -> bool:
        """Whether its models are erased, and this partition has yet to reach that point."""
        erasures = self._replica.ledger.lineage.erasures
        offsets = erasures.get(digest_of(tenant), {}) if erasures else {}
        return offsets.get(partition.source, -1) >= partition.unerased_from

    def tick(self, outbox: Outbox) -> None:
        if not self._owned or time.monotonic() < self._next_tick:
            return
        self._next_tick = time.monotonic() + _TICK_EVERY
        at_most = self._watermark.at_most()
        if due := [part for part in self.live if part.is_due(at_most)]:
            tick = self._watermark.read()
            for part in due:
                if part.is_due(tick):
                    part.announce(tick, outbox)

    def close(self) -> None:
        while self._owned:
            self._owned.popitem()[1].close()


def _own(polled: list[Records], partition: Partition) -> list[Records]:
    return [records for records in polled if records.partition == partition]
