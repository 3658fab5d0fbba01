"""The partitions of the join that a worker owns."""

import heapq
import math
import time
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path

from streamnb.kafka.client import NO_TOPIC_ID, Partition, Records
from streamnb.pipeline.engine import Engine, Moment, Outcome
from streamnb.service.connection import Connection
from streamnb.service.join.audit import Audit
from streamnb.service.join.partition import JoinPartition
from streamnb.service.join.watermark import Watermark
from streamnb.service.log.replica import Replica
from streamnb.service.outbox import Outbox

FOLDER = "join"
_TICK_EVERY = 0.5


class Joiner:
    def __init__(self, connection: Connection, replica: Replica, state_dir: Path) -> None:
        self._connection, self._replica, self._folder = connection, replica, state_dir / FOLDER
        self._owned: dict[Partition, JoinPartition] = {}
        self.watermark = Watermark(connection, replica)
        self._next_tick = 0.0
        self._audit = cache(Audit)  # once for each file, and not at every rebalance

    @property
    def partitions(self) -> int:
        """How many the ids are spread over. That is fixed for good: any added later stay empty."""
        return self._replica.ledger.agreement.join_partitions[self._connection.topics.join_id]

    @property
    def live(self) -> list[JoinPartition]:
        return [part for part in self._owned.values() if part.rebuild_from is None]

    @property
    def rebuilding(self) -> dict[Partition, int]:
        """The partitions whose index is being rebuilt, and how far they have been read."""
        offsets = {partition: part.rebuild_from for partition, part in self._owned.items()}
        return {partition: offset for partition, offset in offsets.items() if offset is not None}

    def assign(self, offsets: dict[Partition, int]) -> None:
        self.close()
        for partition, offset in offsets.items():
            if partition.topic == self._connection.topics.join:
                self._folder.mkdir(exist_ok=True)
                self._owned[partition] = JoinPartition(
                    self._connection, partition, self._folder, offset, self._holds, self._audit
                )

    def _holds(self, source: str, commit: int) -> bool:
        ledger = self._replica.ledger
        if ledger.progress.holds(source, commit):
            return True
        upgraded = ledger.agreement.upgraded_join
        return bool(upgraded) and ledger.progress.holds(
            source.replace(upgraded, NO_TOPIC_ID), commit
        )

    def rebuild(self, positions: dict[Partition, int]) -> bool:
        """Returns whether an index has become complete."""
        before = self.rebuilding
        for partition in before:
            self._owned[partition].rebuild(positions[partition])
        return len(self.rebuilding) < len(before)

    def process(self, engine: Engine, polled: list[Records], outbox: Outbox) -> None:
        """Join what has arrived, or rebuild an index from it."""
        for partition in self.rebuilding:
            self._owned[partition].restore(_own(polled, partition))
        arrivals = [part.read(_own(polled, part.partition)) for part in self.live]
        if any(arrivals):
            self._drive(engine, engine.join(heapq.merge(*arrivals, key=_time_of)), outbox)

    def finish(self, engine: Engine, outbox: Outbox) -> None:
        """End one batch's worth of windows, and add all that has changed to the transaction."""
        if ticks := [part.ending() for part in self.live if part.busy]:
            self._drive(engine, islice(engine.join(ticks), 1), outbox)
        for part in self.live:
            part.finish(outbox)

    def _drive(self, engine: Engine, outcomes: Iterable[Outcome], outbox: Outbox) -> None:
        for outcome in outcomes:
            outbox.learned(engine.model, outcome)
            outbox.refusals(outcome.refusals)

    def tick(self, outbox: Outbox) -> None:
        if not self._connection.topics.config.labels.window:
            return
        self.watermark.observe()
        if not self._owned or time.monotonic() < self._next_tick:
            return
        self._next_tick = time.monotonic() + _TICK_EVERY
        newest = min(self.watermark.newest(), time.time())
        due = [part for part in self.live if part.is_due(newest)]
        if not due:
            self.watermark.idle()
            return
        watermark = self.watermark.read()
        for part in due:
            if part.is_due(watermark):
                part.announce(watermark, outbox)

    def close(self) -> None:
        while self._owned:
            self._owned.popitem()[1].close()


def _own(polled: list[Records], partition: Partition) -> list[Records]:
    return [records for records in polled if records.partition == partition]


def _time_of(moment: Moment) -> float:
    arrival = moment[3]
    return arrival.at if arrival else math.inf
