"""The loop of one worker, for as long as one connection lasts."""

import logging
import time
import uuid

from streamnb.engine import Engine, gc_paused
from streamnb.errors import Transient
from streamnb.kafka.client import Offset, Partition, Records, Transactor
from streamnb.service import intake
from streamnb.service.joiner import Joiner, latest_credible
from streamnb.service.keeper import Keeper
from streamnb.service.link import Link, Stall
from streamnb.service.log_records import split_lesson
from streamnb.service.outbox import Outbox
from streamnb.service.pace import Pace
from streamnb.service.positions import note_for, resume_offsets
from streamnb.service.replica import Replica
from streamnb.service.status import Status
from streamnb.state.ledger import Position
from streamnb.state.lesson import Lesson, Progress

log = logging.getLogger(__name__)

_IDLE_WAIT = 0.25
PROBE_EVERY = 5.0


class Worker:
    """Any error leaves the model in memory ahead of Kafka: drop the worker, and recover."""

    def __init__(
        self,
        link: Link,
        transactor: Transactor,
        replica: Replica,
        keeper: Keeper,
        status: Status,
        pace: Pace,
        accept_loss: bool,
    ) -> None:
        self._link, self._transactor, self._replica = link, transactor, replica
        self._keeper, self._status, self._accept_loss = keeper, status, accept_loss
        self._engine = Engine(link.topics.config, replica.model)
        self._joiner = Joiner(link, replica, keeper.store.folder)
        self._member = link.client.member(link.topics.consumed)
        self._offsets: dict[Partition, int] = {}  # where each of its partitions is committed
        self._unrecorded: set[Partition] = set()  # those of which the log or the group is unaware
        self._pace = pace
        self._following = Stall(link.client, link.topics.log)
        self._next_probe = 0.0

    @gc_paused()
    def step(self) -> None:
        """Take what has arrived, however little: batches grow with a backlog by themselves."""
        busy = self._unrecorded or any(part.busy for part in self._joiner.live)
        wait = 0 if busy and self._member.positions() else _IDLE_WAIT
        polled = self._member.poll(wait, self._pace.limit)
        if (partitions := self._member.rebalanced()) is not None:
            self._take_over(partitions)
        else:
            self._follow()
            if positions := self._member.positions():
                self._transact(polled, positions)
        self._keep_house()

    def _follow(self) -> None:
        era = self._replica.ledger.era
        self._replica.follow()
        if self._replica.ledger.era != era:  # a reset lacks what was read while it was written
            self._unrecorded = set(self._offsets)
            examples = self._replica.model.bayes.examples
            log.info("The model is reset to a snapshot of %s examples", f"{examples:,}")
        self._replica.require_agreement()
        self._engine.model = self._replica.model

    def _take_over(self, partitions: list[Partition]) -> None:
        link, replica = self._link, self._replica
        link.topics.refresh(link.client)
        committed = link.client.committed(partitions) if partitions else {}
        replica.catch_up()  # now the model has all that the last owners taught
        self._offsets = resume_offsets(
            link, replica.ledger, partitions, committed, self._accept_loss
        )
        self._unrecorded = {
            partition
            for partition, offset in self._offsets.items()
            if committed.get(partition) != Offset(offset, note_for(replica.ledger))
            or str(partition) not in replica.ledger.positions
        }
        self._joiner.assign(self._offsets)
        self._member.resume(self._offsets | self._joiner.rebuilding)
        self._status.ready, self._next_probe = True, 0.0
        log.info(
            "Reading %s", ", ".join(map(str, partitions)) or "nothing: others have every partition"
        )

    def _transact(self, polled: list[Records], positions: dict[Partition, int]) -> None:
        began, ticket, outbox = time.monotonic(), self._member.ticket(), Outbox(self._link.topics)
        inputs = [
            records for records in polled if records.partition.topic != self._link.topics.join
        ]
        self._joiner.tick(outbox)
        for batch in intake.batches(inputs):
            intake.take_in(self._engine, batch, outbox, self._joiner)
        self._joiner.process(self._engine, polled, outbox)
        offsets = positions | {p: self._offsets[p] for p in self._joiner.rebuilding}
        worked, count = time.monotonic(), sum(len(records.offsets) for records in polled)
        if outbox.sends or self._unrecorded or offsets != self._offsets:
            try:
                self._commit(outbox, offsets, self._progress(inputs, offsets), ticket)
            except Transient:
                self._pace.failed(count)
                raise
        if self._joiner.rebuild(polled, positions):
            self._member.resume(self._offsets | self._joiner.rebuilding)
        self._pace.note(count, worked - began, time.monotonic() - worked)

    def _progress(self, inputs: list[Records], offsets: dict[Partition, int]) -> Progress:
        last = {records.partition: records.timestamps[-1] / 1000 for records in inputs}
        times = {partition: at for partition, at in last.items() if 0 < at <= latest_credible()}
        positions = {}
        for partition, offset in offsets.items():
            if offset != self._offsets[partition] or partition in self._unrecorded:
                before = self._replica.ledger.positions.get(str(partition))
                reached = times.get(partition, before.time if before else None)
                topic_id = self._link.topics.found[partition.topic].id
                positions[str(partition)] = Position(topic_id, offset, reached)
        joined = {part.source: (part.offset, offsets[part.partition]) for part in self._joiner.live}
        return Progress(
            positions, {source: span for source, span in joined.items() if span[0] < span[1]}
        )

    def _commit(
        self, outbox: Outbox, offsets: dict[Partition, int], progress: Progress, ticket: object
    ) -> None:
        topics, ledger, id = self._link.topics, self._replica.ledger, uuid.uuid4().hex
        # 1. Write the outputs and the lesson. No reader sees them yet.
        self._transactor.begin()
        for send in outbox.sends:
            self._transactor.send(*send)
        lesson = Lesson(ledger.era, progress, outbox.lesson).encode()  # while those travel
        keys, values = zip(*split_lesson(id, lesson, topics.piece(topics.log.topic)), strict=True)
        self._transactor.send(topics.log.topic, values, keys, partition=0)
        # 2. Commit them with the offsets. The broker refuses a worker that has lost its partitions.
        note = note_for(ledger)
        self._transactor.commit({p: Offset(at, note) for p, at in offsets.items()}, ticket)
        # 3. Only now may the ledger and the disk say so.
        self._replica.committed(id, progress)
        for part in self._joiner.live:
            part.committed(offsets[part.partition])
        self._offsets, self._unrecorded = offsets, set()
        self._status.committed(outbox.tally)

    def _keep_house(self) -> None:
        topics = self._link.topics
        if time.monotonic() >= self._next_probe:
            self._probe()
        if self._keeper.is_due():
            self._keeper.snapshot(self._replica)
            for part in self._joiner.live:
                part.trim()
        if Partition(topics.config.kafka.input_topics[0], 0) in self._offsets:
            self._keeper.checkpoint(topics, self._replica)

    def _probe(self) -> None:
        """Even while idle, notice a broker or a topic that is gone, or a log that is held up."""
        self._next_probe = time.monotonic() + PROBE_EVERY
        self._link.topics.refresh(self._link.client)
        ends = self._link.client.ends([*self._offsets, self._link.topics.log])
        self._following.check(self._replica.ledger.offset, ends.pop(self._link.topics.log))
        self._status.lag = {p: max(end - self._offsets[p], 0) for p, end in ends.items()}
        self._status.describe(self._replica.model)

    def close(self) -> None:
        self._joiner.close()
