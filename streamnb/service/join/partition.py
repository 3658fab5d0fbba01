"""One partition of the join topic, in the hands of the worker that owns it."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from streamnb.compiled.arrays import NONE
from streamnb.kafka.client import Partition, Records
from streamnb.pipeline.engine import Moment
from streamnb.pipeline.join.pending import Change, Pending
from streamnb.pipeline.join.records import Arrival
from streamnb.pipeline.join.rules import Join, waits_for_the_end
from streamnb.service.connection import Connection, items_of
from streamnb.service.join import records as join_records
from streamnb.service.join.audit import Audit
from streamnb.service.outbox import Outbox, Send
from streamnb.state.format_1.join import migrate_index

_PURGED_AT_ONCE = 5000


class JoinPartition:
    """Its index on disk is a cache of the `changes` records, written after each commit.

    On taking over, the owner first reads from where the index ends to the partition's end, for
    the changes alone. Once the index has also passed its audit, it goes back
    to the committed offset, and joins.
    """

    def __init__(
        self,
        connection: Connection,
        partition: Partition,
        folder: Path,
        offset: int,
        holds: Callable[[str, int], bool],
        audit: Callable[[Path], Audit],
    ) -> None:
        topics = connection.topics
        self._connection, self.partition = connection, partition
        self._topic_id = topics.found[partition.topic].id
        self.source = f"{self._topic_id}[{partition.number}]"
        path = folder / f"{partition.number}.sqlite"
        self._pending = Pending(path, waits_for_the_end(topics.config))
        migrate_index(self._pending)
        room = join_records.room_for_entry(topics)
        held = partial(holds, self.source)
        self._join = Join(topics.config, self._pending, offset, held, room, time.time)
        self._changes: list[Change] = []
        self._ending: float | None = None  # the time of a tick whose windows are still being ended
        self._awaits_tick = False
        self._trimmed, self._end = connection.start(partition), connection.end(partition)
        start = self._where_the_index_ends()
        self._audit = audit(path)
        self.rebuild_from = None if self._is_complete(start) else start

    def _is_complete(self, position: int) -> bool:
        return self._audit.has_passed() and position >= self._end

    def _where_the_index_ends(self) -> int:
        notes, start = self._pending.notes(), self._trimmed
        if notes.get("topic") == self._topic_id and start <= notes["offset"] <= self.offset:
            start = notes["offset"]
        else:
            self._pending.clear()
        self._pending.commit()
        return start

    @property
    def offset(self) -> int:
        """The committed one."""
        return self._join.commit

    @property
    def busy(self) -> bool:
        return self._ending is not None

    def count(self) -> int:
        """How many ids it holds."""
        return self._pending.count()

    def restore(self, polled: list[Records]) -> None:
        """Put the changes among these records into the index that is being rebuilt."""
        for records in polled:
            for offset, key, value in items_of(records):
                if key == join_records.CHANGES:
                    self._pending.write(join_records.changes_in(value), min(offset, self.offset))

    def rebuild(self, position: int) -> None:
        """`restore` has had all the records before this position."""
        if position != self.rebuild_from:
            self._pending.commit(topic=self._topic_id, offset=min(position, self.offset))
        self.rebuild_from = None if self._is_complete(position) else position

    def read(self, polled: list[Records]) -> list[Moment]:
        """The arrivals among these records. A tick is kept for `ending`."""
        arrivals: list[tuple[Arrival, bytes]] = []
        for records in polled:
            for _, key, value in items_of(records):
                if key == join_records.ARRIVALS:
                    arrivals += join_records.arrivals_in(value)
                elif key == join_records.TICK:
                    self._ending, self._awaits_tick = join_records.time_in(value), False
        self._pending.fetch(arrival.id for arrival, _ in arrivals)
        return [(self._join, math.nan, NONE, arrival, forecast) for arrival, forecast in arrivals]

    def ending(self) -> Moment:
        assert self._ending is not None
        return self._join, self._ending, NONE, None, b""

    def finish(self, outbox: Outbox) -> None:
        """Add what has changed to the transaction."""
        if self._ending is not None and not self._join.is_due(self._ending):
            spent = self._spent(self._ending)
            self._pending.purge(spent)
            self._pending.commit()
            if len(spent) < _PURGED_AT_ONCE:
                self._ending = None
        self._changes = self._pending.changes()
        if self._changes:
            outbox.sends.append(self._encode(join_records.CHANGES, self._changes))

    def _spent(self, now: float) -> list[int]:
        """History is read faster than it happened, so an entry is also kept by the wall clock."""
        since = time.time() - self._join.retention
        return self._pending.spent(now - self._join.window, since, _PURGED_AT_ONCE)

    def committed(self, offset: int) -> None:
        if self._changes or offset != self.offset:
            self._pending.write(self._changes, self.offset)
            self._pending.commit(topic=self._topic_id, offset=offset)
        self._changes, self._join.commit = [], offset

    def is_due(self, now: float) -> bool:
        """Whether a tick of this time would end a window, or let an entry go."""
        if self._awaits_tick or self.busy:
            return False
        return self._join.is_due(now) or bool(self._spent(now))

    def announce(self, now: float, outbox: Outbox) -> None:
        """The tick goes through the topic, to come after every label that was read before it."""
        self._awaits_tick = True
        outbox.sends.append(self._encode(join_records.TICK, [now]))

    def trim(self) -> None:
        """Delete the records that neither the join nor a rebuild will need."""
        earliest = self._pending.earliest_origin()
        needed = self.offset if earliest is None else earliest
        if needed > self._trimmed:
            self._connection.client.delete_before(self.partition, needed)
            self._trimmed = needed

    def _encode(self, kind: bytes, items: list[Change] | list[float]) -> Send:
        return join_records.encode(self._connection.topics, self.partition.number, kind, items)

    def close(self) -> None:
        self._pending.close()
