"""One partition of the join topic, in the hands of the worker that owns it."""

import math
from collections.abc import Callable
from pathlib import Path

from streamnb.engine import BATCH_ROWS, Engine
from streamnb.kafka.client import Partition, Records
from streamnb.labels.arrivals import unmatched
from streamnb.labels.join import Join
from streamnb.labels.pending import Change, Pending
from streamnb.labels.records import Arrival
from streamnb.labels.teach import batch_of
from streamnb.service import join_records
from streamnb.service.link import Link, items_of
from streamnb.service.outbox import Outbox, Send
from streamnb.state.ledger import Ledger
from streamnb.state.lesson import parts_of, release


class JoinPartition:
    """Its index on disk is a cache of the `changes` records, written after each commit.

    On taking over, the owner first reads from where the index ends to the partition's end, for
    the changes alone. Then it goes back to the committed offset, and joins.
    """

    def __init__(
        self,
        link: Link,
        partition: Partition,
        folder: Path,
        offset: int,
        ledger: Callable[[], Ledger],
    ) -> None:
        self._link, self.partition, self.offset = link, partition, offset
        self._topic_id = link.topics.found[partition.topic].id
        self.source = f"{self._topic_id}[{partition.number}]"
        self._pending = Pending(folder / f"{partition.number}.sqlite")
        self._join = Join(
            link.topics.config,
            self._pending,
            lambda place: place >= self.offset or ledger().holds(self.source, place),
        )
        self._changes: list[Change] = []
        self._ending: float | None = None  # the time of a tick whose windows are still being ended
        self._announced = -math.inf
        self._trimmed, self._end = link.start(partition), link.end(partition)
        notes = self._pending.notes()
        if notes.get("topic") == self._topic_id and self._trimmed <= notes["offset"] <= offset:
            self.rebuild_from: int | None = notes["offset"]
        else:
            self._pending.clear()
            self.rebuild_from = self._trimmed
        if self.rebuild_from == self._end:
            self.rebuild_from = None

    @property
    def busy(self) -> bool:
        return self._ending is not None

    def rebuild(self, polled: list[Records], position: int) -> None:
        for records in polled:
            for offset, key, value in items_of(records):
                if key == join_records.CHANGES:
                    changes = join_records.decode(value, list[Change])
                    self._pending.write(changes, min(offset, self.offset))
        if position != self.rebuild_from:
            self._pending.commit(topic=self._topic_id, offset=min(position, self.offset))
        self.rebuild_from = position if position < self._end else None

    def process(self, engine: Engine, polled: list[Records], outbox: Outbox) -> None:
        for records in polled:
            for _, key, value in items_of(records):
                if key == join_records.ARRIVALS:
                    for arrival in join_records.decode(value, list[Arrival]):
                        self._join.offer(arrival, self.offset)
                elif key == join_records.TICK:
                    (self._ending,) = join_records.decode(value, list[float])
        if self._ending is not None and self._join.expire(self._ending, self.offset, BATCH_ROWS):
            self._ending = None
        self._teach(engine, outbox)
        labels = self._join.take_unmatched()
        outbox.dead_letters(
            [(original, unmatched(engine.config, id)) for id, _, original in labels]
        )
        outbox.lesson += release(engine.model, sorted({x.label for x in labels if x.label}))
        self._changes = self._pending.changes()
        if self._changes:
            outbox.sends.append(self._encode(join_records.CHANGES, self._changes))

    def _teach(self, engine: Engine, outbox: Outbox) -> None:
        steps = self._join.take_steps()
        for start in range(0, len(steps), BATCH_ROWS):
            some = steps[start : start + BATCH_ROWS]
            batch = batch_of(engine, some)
            earlier = {row: step.event.opinion for row, step in enumerate(some)}
            scores = engine.model.process(batch, engine.config.output, batch.score, earlier)
            outbox.lesson += parts_of(engine.model, batch, scores.verdicts)

    def committed(self, offset: int) -> None:
        if self._changes or offset != self.offset:
            self._pending.write(self._changes, self.offset)
            self._pending.commit(topic=self._topic_id, offset=offset)
        self._changes, self.offset = [], offset

    def is_due(self, time: float) -> bool:
        """Whether a tick of this time would end a window."""
        return (
            time != self._announced and self._pending.before(time - self._join.window) is not None
        )

    def announce(self, time: float, outbox: Outbox) -> None:
        """The tick goes through the topic, to come after every label that was read before it."""
        self._announced = time
        outbox.sends.append(self._encode(join_records.TICK, [time]))

    def trim(self) -> None:
        """Delete the records that neither the join nor a rebuild will need."""
        earliest = self._pending.earliest_place()
        needed = self.offset if earliest is None else earliest
        if needed > self._trimmed:
            self._link.client.delete_before(self.partition, needed)
            self._trimmed = needed

    def _encode(self, kind: bytes, items: list[Change] | list[float]) -> Send:
        return join_records.encode(self._link.topics, self.partition.number, kind, items)

    def close(self) -> None:
        self._pending.close()
