"""How far the whole group has read its input: by the records' timestamps, and by the wall clock."""

import math
import time

from streamnb.kafka.client import Partition
from streamnb.service.connection import Connection
from streamnb.service.join.records import Tick
from streamnb.service.log.replica import Replica
from streamnb.state.progress import Position

_CLOCK_SKEW = 3600.0


def latest_credible() -> float:
    """A timestamp beyond this counts as absent, since its own window would never end."""
    return time.time() + _CLOCK_SKEW


class Watermark:
    def __init__(self, connection: Connection, replica: Replica) -> None:
        self._connection, self._replica = connection, replica
        self._progress = -math.inf
        self._noted = -math.inf, dict[Partition, int]()  # a time, and the input's ends just after

    def at_most(self) -> Tick:
        """What `read` cannot exceed. This asks nothing of the broker."""
        times = (at.time or 0.0 for at in self._positions().values() if at)
        return Tick(min(max(times, default=0.0), time.time()), time.time())

    def read(self) -> Tick:
        """The watermark follows the newest timestamp, but waits for partitions that are behind.

        Records behind an open transaction cannot be read yet, but count as still to come.
        """
        client, now = self._connection.client, time.time()
        self._connection.topics.refresh(client)  # a partition may have been added
        positions = self._positions()
        ends = client.ends(list(positions))
        offsets = client.starts([partition for partition, at in positions.items() if at is None])
        offsets |= {partition: at.offset for partition, at in positions.items() if at}
        behind = [partition for partition, end in ends.items() if offsets[partition] < end]
        noted, earlier_ends = self._noted
        if all(offsets[partition] >= earlier_ends.get(partition, 0) for partition in behind):
            self._progress, self._noted = noted if behind else now, (now, ends)
        slowest = min((_reached(positions[partition]) for partition in behind), default=math.inf)
        return Tick(min(self.at_most().watermark, max(slowest, self._progress)), self._progress)

    def _positions(self) -> dict[Partition, Position | None]:
        topics, positions = self._connection.topics, self._replica.ledger.progress.positions
        inputs = topics.partitions(topics.config.kafka.input_topics)
        return {partition: positions.get(str(partition)) for partition in inputs}


def _reached(position: Position | None) -> float:
    return (position and (position.typical or position.time)) or -math.inf
