"""The loop of one worker, for as long as one connection lasts."""

import logging
import time
import uuid
from operator import length_hint
from statistics import median_low

from streamnb.errors import Transient
from streamnb.formats.registry import open_registry
from streamnb.kafka.client import Offset, Partition, Records, Transactor
from streamnb.pipeline.engine import batch_rows, gc_paused
from streamnb.service import intake
from streamnb.service.backlog import Backlog
from streamnb.service.backups import Backups
from streamnb.service.connection import Connection, Stall
from streamnb.service.join.joiner import Joiner
from streamnb.service.join.watermark import latest_credible
from streamnb.service.log.records import split_lesson
from streamnb.service.log.replica import Replica
from streamnb.service.outbox import Outbox
from streamnb.service.poll_limit import PollLimit
from streamnb.service.positions import divergences, note_for, resume_offsets
from streamnb.service.status import Status
from streamnb.state.lesson import Lesson
from streamnb.state.progress import Advance, Position

log = logging.getLogger(__name__)

_IDLE_WAIT = 0.25
PROBE_EVERY = 5.0
_TIMES_NOTED = 63
_WORK_SECONDS = 1.0
_OUTPUT_BYTES = 32 << 20
_REPORT_REBALANCE_EVERY = 10.0


class Worker:
    """Any error leaves the model in memory ahead of Kafka: drop the worker, and recover."""

    def __init__(
        self,
        connection: Connection,
        transactor: Transactor,
        replica: Replica,
        backups: Backups,
        status: Status,
        poll_limit: PollLimit,
        accept_loss: bool,
    ) -> None:
        self._connection, self._transactor, self.replica = connection, transactor, replica
        self._backups, self._status, self._accept_loss = backups, status, accept_loss
        self._registry = open_registry(connection.topics.config)  # before it joins the group
        self._joiner = Joiner(connection, replica, backups.store.folder)
        self._member = connection.client.member(connection.topics.consumed)
        self._offsets: dict[Partition, int] = {}  # where each of its partitions is committed
        self._unrecorded: set[Partition] = set()  # those of which the log or the group is unaware
        self._epochs: dict[Partition, int] = {}  # those under which the offsets were reached
        self._poll_limit = poll_limit
        self._following = Stall(connection.client, connection.topics.log)
        self._backlog = Backlog(connection.topics.join, batch_rows(connection.topics.config))
        self._next_probe = 0.0
        self._told_absent: set[str] = set()
        self._note_reading()
        self._standing_by = False

    @gc_paused()
    def step(self) -> None:
        """Take what has arrived, however little: batches grow with a backlog by themselves."""
        busy = self._unrecorded or self._joiner.busy
        busy = busy or bool(self._backlog)
        wait = 0 if (busy and self._member.positions()) or self.replica.behind else _IDLE_WAIT
        # With a backlog, the poll is only to hear of a rebalance.
        self._backlog.add(self._member.poll(wait, 1 if self._backlog else self._poll_limit.limit))
        if (partitions := self._member.rebalanced()) is not None:
            self._take_over(partitions)
        else:
            self._follow()
            if positions := self._member.positions():
                self._note_epochs()
                self._transact(positions)
                self._note_reading()
            elif not self._standing_by:
                self._await_rebalance()
        self._keep_house()

    def _note_reading(self) -> None:
        self._read_at = self._reported_at = time.monotonic()

    def _await_rebalance(self) -> None:
        self._backlog.clear()
        if time.monotonic() - self._reported_at >= _REPORT_REBALANCE_EVERY:
            self._reported_at = time.monotonic()
            log.info(
                "The group has been rebalancing for %d s. Kafka waits for a dead member until "
                "session.timeout.ms, and for a busy one until max.poll.interval.ms",
                self._reported_at - self._read_at,
            )

    def _resume(self) -> None:
        self._backlog.clear()
        self._member.resume(self._offsets | self._joiner.rebuilding)

    def _follow(self) -> None:
        era = self.replica.ledger.lineage.era
        self.replica.follow()
        if self.replica.ledger.lineage.era != era:
            # A reset lacks what was read while it was written.
            self._unrecorded = set(self._offsets)
            examples = self.replica.models.examples
            log.info("The model is reset to a snapshot of %s examples", f"{examples:,}")
        self.replica.require_agreement()

    def _take_over(self, partitions: list[Partition]) -> None:
        connection, replica = self._connection, self.replica
        connection.topics.refresh(connection.client)
        committed = connection.client.committed(partitions) if partitions else {}
        replica.catch_up()  # now the model has all that the last owners taught
        self._offsets = resume_offsets(
            connection, replica.ledger, partitions, committed, self._accept_loss
        )
        self._unrecorded = {
            partition
            for partition, offset in self._offsets.items()
            if committed.get(partition) != Offset(offset, note_for(replica.ledger))
            or str(partition) not in replica.ledger.progress.positions
        }
        logged = replica.ledger.progress.positions
        self._epochs = {
            partition: at.epoch
            for partition, offset in self._offsets.items()
            if (at := logged.get(str(partition))) and at.epoch is not None
            if at.topic_id == connection.topics.found[partition.topic].id and offset <= at.offset
        }
        self._joiner.assign(self._offsets)
        self._resume()
        self._note_reading()
        self._standing_by = not partitions
        self._status.ready, self._next_probe = True, 0.0
        log.info(
            "Reading %s", ", ".join(map(str, partitions)) or "nothing: others have every partition"
        )

    def _note_epochs(self) -> None:
        """A client notices a log that is cut below what it has read, but not below its start."""
        rebuilding = self._joiner.rebuilding
        epochs = {p: epoch for p, epoch in self._member.epochs().items() if p not in rebuilding}
        if not epochs.items() <= self._epochs.items():
            self._require_uncut()
            self._epochs |= epochs

    def _require_uncut(self) -> None:
        read = {p: Position("", self._offsets[p], epoch=e) for p, e in self._epochs.items()}
        if cut := divergences(self._connection, read):
            raise Transient(f"A new leader lacks what was read of {', '.join(map(str, cut))}.")

    def _transact(self, positions: dict[Partition, int]) -> None:
        began, ticket = time.monotonic(), self._member.ticket()
        outbox = Outbox(self._connection.topics)
        self._joiner.tick(outbox)
        taken = self._work(outbox)
        self._joiner.finish(self.replica.router, outbox)
        reached = positions | self._backlog.starts()
        offsets = reached | {p: self._offsets[p] for p in self._joiner.rebuilding}
        worked, count = time.monotonic(), sum(len(records.offsets) for records in taken)
        if outbox.sends or self._unrecorded or offsets != self._offsets:
            try:
                self._commit(outbox, offsets, self._advance(self._inputs(taken), offsets), ticket)
            except Transient:
                self._poll_limit.failed(count)
                raise
        if self._joiner.rebuild(reached):
            self._resume()
        self._poll_limit.note(count, worked - began, time.monotonic() - worked)

    def _work(self, outbox: Outbox) -> list[Records]:
        """Work off the backlog until time or room is up. Returns the records that were taken.

        A worker that lags behind the log takes one portion, so that a group cannot outrun it.
        """
        deadline = time.monotonic() + (0 if self.replica.behind else _WORK_SECONDS)
        router, room, taken = self.replica.router, _OUTPUT_BYTES, list[Records]()
        while self._backlog:
            portion, sent = self._backlog.take(), len(outbox.sends)
            for batch in intake.batches(self._inputs(portion), batch_rows(router.config)):
                intake.take_in(router, batch, outbox, self._joiner, self._registry)
            self._joiner.process(router, portion, outbox)
            taken += portion
            room -= sum(sum(map(length_hint, send.values)) for send in outbox.sends[sent:])
            if room <= 0 or time.monotonic() >= deadline:
                break
        return taken

    def _inputs(self, polled: list[Records]) -> list[Records]:
        join = self._connection.topics.join
        return [records for records in polled if records.partition.topic != join]

    def _advance(self, inputs: list[Records], offsets: dict[Partition, int]) -> Advance:
        last_read = {records.partition: records.timestamps for records in inputs}
        positions = {
            str(partition): self._position(partition, offset, last_read.get(partition, []))
            for partition, offset in offsets.items()
            if offset != self._offsets[partition] or partition in self._unrecorded
        }
        spans = {part.source: (part.offset, offsets[part.partition]) for part in self._joiner.live}
        joined = {source: (start, stop) for source, (start, stop) in spans.items() if start < stop}
        continued = (p for p in offsets.keys() - self._unrecorded if str(p) in positions)
        return Advance(positions, joined, {str(p): self._offsets[p] for p in continued})

    def _position(self, partition: Partition, offset: int, timestamps: list[int]) -> Position:
        topic_id, latest = self._connection.topics.found[partition.topic].id, latest_credible()
        times = [at / 1000 for at in timestamps[-_TIMES_NOTED:] if 0 < at / 1000 <= latest]
        epoch = self._epochs.get(partition)
        if times:
            return Position(topic_id, offset, times[-1], min(times[-1], median_low(times)), epoch)
        before = self.replica.ledger.progress.positions.get(str(partition), Position(topic_id, 0))
        return Position(topic_id, offset, before.time, before.typical, epoch)

    def _commit(
        self, outbox: Outbox, offsets: dict[Partition, int], advance: Advance, ticket: object
    ) -> None:
        topics, ledger, id = self._connection.topics, self.replica.ledger, uuid.uuid4().hex
        # 1. Write the outputs and the lesson. No reader sees them yet.
        self._transactor.begin()
        for send in outbox.sends:
            self._transactor.send(*send)
        taught = Lesson(ledger.lineage.era, advance, outbox.lesson, ledger.log.offset)
        lesson = taught.encode()  # while those travel
        keys, values = zip(*split_lesson(id, lesson, topics.piece(topics.log.topic)), strict=True)
        self._transactor.send(topics.log.topic, values, keys, partition=0)
        # 2. Commit them with the offsets. The broker refuses a worker that has lost its partitions.
        note = note_for(ledger)
        self._transactor.commit({p: Offset(at, note) for p, at in offsets.items()}, ticket)
        # 3. Only now may the ledger and the disk say so.
        self.replica.committed(id, advance)
        for part in self._joiner.live:
            part.committed(offsets[part.partition])
        self._offsets, self._unrecorded = offsets, set()
        self._status.committed(outbox.tally)

    def _keep_house(self) -> None:
        topics = self._connection.topics
        if time.monotonic() >= self._next_probe:
            self._probe()
        if self._backups.is_due():
            self._backups.snapshot(self.replica)
            for part in self._joiner.live:
                part.trim()
        if Partition(topics.config.kafka.input_topics[0], 0) in self._offsets:
            self._backups.checkpoint(topics, self.replica)

    def _probe(self) -> None:
        """Even while idle, notice a broker or a topic that is gone, or a log that is held up."""
        self._next_probe = time.monotonic() + PROBE_EVERY
        self._connection.topics.refresh(self._connection.client)
        self._require_uncut()
        ends = self._connection.client.ends([*self._offsets, self._connection.topics.log])
        self._following.check(self.replica.ledger.log.offset, ends.pop(self._connection.topics.log))
        self._status.lag = {p: max(end - self._offsets[p], 0) for p, end in ends.items()}
        config = self._connection.topics.config
        self._status.describe_all(config, self.replica.models)
        for absence in self.replica.router.absences():
            if absence.is_settled and absence.subject not in self._told_absent:
                self._told_absent.add(absence.subject)
                log.warning("%s", absence)
        if config.labels.window:
            self._status.count_pending(lambda: sum(part.count() for part in self._joiner.live))

    def close(self) -> None:
        self._joiner.close()
        if self._registry:
            self._registry.close()
