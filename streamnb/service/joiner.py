"""The partitions of the join that a worker owns, and the clock that ends their windows."""

import math
import time
from pathlib import Path

from streamnb.engine import Engine
from streamnb.kafka.client import Partition, Records
from streamnb.service.join_partition import JoinPartition
from streamnb.service.link import Link
from streamnb.service.outbox import Outbox
from streamnb.service.replica import Replica
from streamnb.state.ledger import Position

FOLDER = "join"
_TICK_EVERY = 0.5
_CLOCK_SKEW = 3600.0


def latest_credible() -> float:
    """A timestamp beyond this would end every window, and its own would never end."""
    return time.time() + _CLOCK_SKEW


class Joiner:
    def __init__(self, link: Link, replica: Replica, state_dir: Path) -> None:
        self._link, self._replica, self._folder = link, replica, state_dir / FOLDER
        self._owned: dict[Partition, JoinPartition] = {}
        self._next_tick = 0.0

    @property
    def partitions(self) -> int:
        """How many the ids are spread over. That is fixed for good: any added later stay empty."""
        return self._replica.ledger.join_partitions[self._link.topics.join_id]

    @property
    def live(self) -> list[JoinPartition]:
        return [part for part in self._owned.values() if part.rebuild_from is None]

    @property
    def rebuilding(self) -> dict[Partition, int]:
        """The partitions whose index is being rebuilt, and how far they have been read."""
        places = {partition: part.rebuild_from for partition, part in self._owned.items()}
        return {partition: place for partition, place in places.items() if place is not None}

    def assign(self, offsets: dict[Partition, int]) -> None:
        self.close()
        for partition, offset in offsets.items():
            if partition.topic == self._link.topics.join:
                self._folder.mkdir(exist_ok=True)
                self._owned[partition] = JoinPartition(
                    self._link, partition, self._folder, offset, lambda: self._replica.ledger
                )

    def rebuild(self, polled: list[Records], positions: dict[Partition, int]) -> bool:
        """Returns whether an index has become complete."""
        before = self.rebuilding
        for partition in before:
            own = [records for records in polled if records.partition == partition]
            self._owned[partition].rebuild(own, positions[partition])
        return len(self.rebuilding) < len(before)

    def process(self, engine: Engine, polled: list[Records], outbox: Outbox) -> None:
        for part in self.live:
            part.process(engine, [r for r in polled if r.partition == part.partition], outbox)

    def tick(self, outbox: Outbox) -> None:
        if time.monotonic() < self._next_tick:
            return
        self._next_tick = time.monotonic() + _TICK_EVERY
        newest = self.newest()
        if due := [part for part in self.live if part.is_due(newest)]:
            watermark = min(newest, self._slowest())
            for part in due:
                if part.is_due(watermark):
                    part.announce(watermark, outbox)

    def _inputs(self) -> dict[Partition, Position | None]:
        topics, positions = self._link.topics, self._replica.ledger.positions
        return {
            p: positions.get(str(p)) for p in topics.partitions(topics.config.kafka.input_topics)
        }

    def newest(self) -> float:
        """The newest timestamp that any worker has read."""
        return max((p.time or 0.0 for p in self._inputs().values() if p), default=0.0)

    def _slowest(self) -> float:
        """The time reached in the input partition that lags most. One read to its end does not."""
        self._link.topics.refresh(self._link.client)  # a partition may have been added
        inputs = self._inputs()
        ends = self._link.client.ends(list(inputs), stable=True)
        lagging = [at for p, at in inputs.items() if (at.offset if at else 0) < ends[p]]
        return min((at.time if at and at.time else -math.inf for at in lagging), default=math.inf)

    def close(self) -> None:
        while self._owned:
            self._owned.popitem()[1].close()
