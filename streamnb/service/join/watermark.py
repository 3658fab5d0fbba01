"""The watermark: the time up to which the whole group has read its input."""

import math
import time
from collections import deque

from streamnb.compiled.arrays import Floats
from streamnb.kafka.client import Partition
from streamnb.service.connection import Connection
from streamnb.service.log.replica import Replica
from streamnb.state.progress import Position

_CLOCK_SKEW = 3600.0
_SILENCE = 5.0  # seconds after which a source of old records is taken to have finished
_LONGEST_WAIT = 3600.0


def latest_credible() -> float:
    """A timestamp beyond this counts as absent, since its own window would never end."""
    return time.time() + _CLOCK_SKEW


class Watermark:
    """It follows the newest timestamp, but never passes the wall clock, a partition that has more
    to be read, or old records that are still coming in.
    """

    def __init__(self, connection: Connection, replica: Replica) -> None:
        self._connection, self._replica = connection, replica
        self._window = connection.topics.config.labels.window or 0.0
        self._offsets: dict[Partition, int] = {}
        self._recent = deque[tuple[float, float]]()  # when read, and how old; both ascend
        self._unheld = time.monotonic()  # when old records last held nothing up
        self._newest: float | None = None
        self._moved = -math.inf  # when the newest timestamp last changed

    def newest(self) -> float:
        """The newest timestamp that any worker has read."""
        return max((at.time or 0.0 for at in self._positions().values() if at), default=0.0)

    def stand_in(self, later: Floats) -> float:
        """The time of a record that has no credible one. `later` has those that were read after it.

        The newest timestamp tells how far a backlog has been read, but goes stale in a lull.
        """
        if len(later) == 0 and time.monotonic() - self._moved >= _SILENCE:
            return time.time()
        return min(float(later.max(initial=self.newest())), time.time())

    def observe(self) -> None:
        """Note what the group has read since the last call."""
        now, newest = time.monotonic(), self.newest()
        if self._newest not in (None, newest):
            self._moved = now
        self._newest = newest
        for partition, position in self._positions().items():
            if position and position.time and position.offset != self._offsets.get(partition):
                self._offsets[partition] = position.offset
                while self._recent and self._recent[-1][1] >= _reached(position):
                    self._recent.pop()
                self._recent.append((now, _reached(position)))
        while self._recent and self._recent[0][0] < now - min(_SILENCE, self._window):
            self._recent.popleft()

    def read(self) -> float:
        limit = min(self.newest(), time.time(), self._slowest())
        oldest = self._recent[0][1] if self._recent else math.inf
        # A producer whose clock is wrong for good must not hold every window open.
        overdue = time.monotonic() - self._unheld > min(self._window, _LONGEST_WAIT)
        if overdue or oldest > limit - self._window:
            self._unheld = time.monotonic()
        return limit if overdue else min(limit, oldest)

    def idle(self) -> None:
        """No window waits for the watermark."""
        self._unheld = time.monotonic()

    def _positions(self) -> dict[Partition, Position | None]:
        topics, positions = self._connection.topics, self._replica.ledger.progress.positions
        inputs = topics.partitions(topics.config.kafka.input_topics)
        return {partition: positions.get(str(partition)) for partition in inputs}

    def _slowest(self) -> float:
        """Records behind an open transaction cannot be read yet, but count as still to come."""
        client = self._connection.client
        self._connection.topics.refresh(client)  # a partition may have been added
        positions = self._positions()
        ends = client.ends(list(positions))
        unread = [partition for partition, position in positions.items() if position is None]
        if any(start < ends[partition] for partition, start in client.starts(unread).items()):
            return -math.inf
        behind = [at for partition, at in positions.items() if at and at.offset < ends[partition]]
        return min(map(_reached, behind), default=math.inf)


def _reached(position: Position) -> float:
    return position.typical or position.time or -math.inf
