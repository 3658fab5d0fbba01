"""One partition of the join topic, in the hands of the worker that owns it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from streamnb.join.arrivals import Arrivals
from streamnb.join.join import Join
from streamnb.join.store import Store
from streamnb.join.targets import Target
from streamnb.join.turn import Part
from streamnb.kafka.client import Partition, Records
from streamnb.service.connection import Connection, items_of
from streamnb.service.join import records as join_records
from streamnb.service.join.records import Tick
from streamnb.service.outbox import Outbox
from streamnb.state.format_2.join import drop_old_tables

_LOADING_SECONDS = 0.1  # at a time, so that predictions go on


class JoinPartition:
    """Its store on disk is a cache of the `changes` records, committed after each transaction.

    On taking over, the owner first reads from where the store ends to the partition's end, for
    the changes alone. It then loads the index, goes back to the committed offset, and joins.
    """

    def __init__(
        self,
        connection: Connection,
        partition: Partition,
        folder: Path,
        offset: int,
        holds: Callable[[str, int, str], bool],
        targets: Sequence[Target],
    ) -> None:
        self._connection, self.partition = connection, partition
        self._config = config = connection.topics.config
        self._topic_id = connection.topics.found[partition.topic].id
        self.source = f"{self._topic_id}[{partition.number}]"
        self._store = Store(folder / f"{partition.number}.sqlite", replicated=True)
        drop_old_tables(self._store)
        held = partial(holds, self.source)
        self._join = Join(config, targets, self._store, offset, held)
        self._tick: Tick | None = None  # one that is still being acted on
        self._awaits_tick = self._changed = False
        self._erased_to = 0
        self._trimmed, self._end = connection.start(partition), connection.end(partition)
        self._loading = self._store.load()
        start = self._where_the_store_ends()
        self.rebuild_from = None if self._is_complete(start) else start

    def _where_the_store_ends(self) -> int:
        """An empty store is begun anew, since another owner may have done the same."""
        store, notes = self._store, self._store.notes
        is_ours = notes.get("topic") == self._topic_id and store.floor < store.end
        if is_ours and self._trimmed <= notes["offset"] <= self.offset:
            return int(notes["offset"])
        store.clear()
        store.commit()
        return self._trimmed

    def _is_complete(self, position: int) -> bool:
        deadline = time.monotonic() + _LOADING_SECONDS
        return position >= self._end and all(time.monotonic() < deadline for _ in self._loading)

    @property
    def offset(self) -> int:
        """The committed one."""
        return self._join.commit

    @property
    def unerased_from(self) -> int:
        """Every erasure before this offset has been carried out."""
        return max(self.offset, self._erased_to)

    @property
    def busy(self) -> bool:
        """Whether it has work to do without any further record."""
        is_loading = self.rebuild_from is not None and self.rebuild_from >= self._end
        return is_loading or self._tick is not None

    def count(self) -> int:
        """How many ids it holds."""
        return self._store.count()

    def restore(self, polled: list[Records]) -> None:
        """Put the changes among these records into the store that is being rebuilt."""
        for records in polled:
            for offset, key, value in items_of(records):
                if key == join_records.CHANGES:
                    self._store.replay(join_records.changes_in(value, offset, self._config))

    def rebuild(self, position: int) -> None:
        """`restore` has had all the records before this position."""
        if position != self.rebuild_from:
            self._store.commit(topic=self._topic_id, offset=min(position, self.offset))
        self.rebuild_from = None if self._is_complete(position) else position

    def read(self, polled: list[Records]) -> Iterator[Part]:
        """Join the arrivals among these records. A tick is kept for `act_on_tick`."""
        items = (item for records in polled for item in items_of(records))
        wanted = (item for item in items if item[1] != join_records.CHANGES)
        for key, run in groupby(wanted, itemgetter(1)):
            offsets, _, values = zip(*run, strict=True)
            if key == join_records.ARRIVALS:
                arrivals = Arrivals.chained(
                    [join_records.arrivals_in(v, self._config) for v in values]
                )
                cutoffs = np.full(len(arrivals.payloads.sizes), -math.inf)
                yield from self._join.offer(arrivals, cutoffs, time.time())
            elif key == join_records.TICK:
                self._tick, self._awaits_tick = join_records.tick_in(values[-1]), False
            elif key == join_records.ERASE:
                self._erased_to = offsets[-1] + 1
                for value in values:
                    for tenant in join_records.tenants_in(value):
                        self._join.erase(tenant)

    def act_on_tick(self) -> Iterator[Part]:
        """Do one turn's worth: end windows, or else give labels up, or else let events go."""
        if (tick := self._tick) is None:
            return
        join = self._join
        if join.is_due(tick.watermark - join.window):
            yield from join.end_windows(tick.watermark - join.window)
        elif join.has_overdue(min(tick) - join.window):
            join.give_up_some(min(tick) - join.window)
        else:
            join.let_go(tick.watermark - join.window, tick.progress)
        if not self._has_work(tick):
            self._tick = None

    def finish(self, outbox: Outbox) -> None:
        """Add what has changed to the transaction."""
        outbox.dead_letters(self._join.refusals())
        outbox.tally.reused_ids += self._join.reuses
        self._join.reuses = 0
        if changes := self._store.take_changes():
            topics, self._changed = self._connection.topics, True
            outbox.sends.append(join_records.encode_changes(topics, self.partition.number, changes))

    def committed(self, offset: int) -> None:
        if self._changed or offset != self.offset:
            self._store.commit(topic=self._topic_id, offset=offset)
        self._changed, self._join.commit = False, offset

    def is_due(self, tick: Tick) -> bool:
        """Whether this tick would have any effect."""
        return not self._awaits_tick and self._tick is None and self._has_work(tick)

    def _has_work(self, tick: Tick) -> bool:
        join, cutoff = self._join, tick.watermark - self._join.window
        is_overdue = join.has_overdue(min(tick) - join.window)
        return is_overdue or join.is_due(cutoff) or join.has_spent(cutoff, tick.progress)

    def announce(self, tick: Tick, outbox: Outbox) -> None:
        """The tick goes through the topic, to come after every label that was read before it."""
        self._awaits_tick, topics = True, self._connection.topics
        outbox.sends.append(
            join_records.encode(topics, self.partition.number, join_records.TICK, [tick])
        )

    def trim(self) -> None:
        """Delete the records that neither the join nor a rebuild will need."""
        oldest = self._store.oldest()
        needed = self.offset if oldest is None else min(oldest.commit, self.offset)
        if needed > self._trimmed:
            self._connection.client.delete_before(self.partition, needed)
            self._trimmed = needed

    def close(self) -> None:
        self._store.close()
