"""A copy of the group's models, kept up to date from the model log."""

import time
from collections import deque

from streamnb.compiled.arrays import NONE
from streamnb.config.settings import Settings
from streamnb.container import Damaged
from streamnb.errors import Fatal
from streamnb.pipeline.router import Router
from streamnb.service.connection import Connection, items_of
from streamnb.service.log import checkpoints
from streamnb.service.log.records import (
    CHECKPOINT,
    DROP,
    FOREIGN,
    RESET,
    SEED,
    SETTINGS,
    START,
    TENANT,
    TenantChange,
    decode_drop,
    decode_pointer,
    decode_settings,
    decode_start,
    decode_tenant,
    fingerprint,
    lesson_piece,
    mark_of,
)
from streamnb.state.ledger import Ledger, LogPosition, Pointer
from streamnb.state.lesson import Lesson
from streamnb.state.progress import Advance, digest_of
from streamnb.state.snapshot import Snapshot
from streamnb.tenants.models import Key, Models
from streamnb.text.normal_form import normalised

# A small record takes about as long to replay as one of this size, and the log's growth
# stands for the time that a restart takes.
_LEAST_COST = 4096
_LONGEST_FOLLOW = 1.0
_CHECKPOINTS_KEPT = 2


class Replica:
    router: Router
    logged: Settings
    """As the log has them."""
    agrees: bool
    """Whether the log's settings are this worker's, but for those that only score."""
    written: Snapshot | None = None
    """That of a reset which this process has just written, and so need not read back."""

    def __init__(self, connection: Connection, snapshot: Snapshot | None) -> None:
        self._connection, topics = connection, connection.topics
        self._mine = Settings.of(topics.config)
        self._pieces: dict[str, list[bytes]] = {}  # of lessons that are not yet complete
        self._unapplied = deque[tuple[int, bytes, bytes]]()
        if snapshot is None:
            self.ledger = Ledger(LogPosition(topics.cluster, topics.log_id))
            self._adopt(self._mine, Models(self._mine))
        else:
            self._start_from(snapshot)
        self._reader = connection.client.reader()
        self._reader.seek({topics.log: self.ledger.log.offset})

    @property
    def models(self) -> Models:
        return self.router.models

    @property
    def settings(self) -> Settings:
        """Those under which the models stand: the log's, or this worker's if they agree."""
        return self.models.settings

    @property
    def settled(self) -> bool:
        """Whether the ledger says exactly what the model holds, as a snapshot needs."""
        return not self._pieces

    def snapshot(self) -> Snapshot:
        assert self.settled
        self.models.settle()
        self.ledger.agreement.unspelled = [(*key, name) for key, name in self.models.new_classes]
        return Snapshot.of_all(self.models, self.ledger)

    @property
    def behind(self) -> bool:
        """Whether the last `follow` ran out of time."""
        return bool(self._unapplied)

    def follow(self) -> None:
        """Apply what has arrived, without waiting, for about a second at most."""
        deadline = time.monotonic() + _LONGEST_FOLLOW
        while self._has_arrived():
            self._apply_next()
            if time.monotonic() >= deadline and self._has_arrived():
                self.ledger.log.offset = self._unapplied[0][0]
                return
        self.ledger.log.offset = self._reader.position(self._connection.topics.log)

    def _has_arrived(self) -> bool:
        if not self._unapplied:
            for records in self._reader.poll(0, 1000):
                self._unapplied.extend(items_of(records))
        return bool(self._unapplied)

    def catch_up(self) -> None:
        """Apply all that had been committed when this was called."""
        partition = self._connection.topics.log
        end = self._connection.end(partition)
        self._apply_all()
        for records in self._connection.read_on(self._reader, partition, end):
            self._unapplied.extend(items_of(records))
            self._apply_all()
        self.ledger.log.offset = self._reader.position(partition)

    def committed(self, lesson: str, advance: Advance) -> None:
        """Note a lesson of this worker's own, which the model has learned already."""
        self.ledger.log.ahead.add(lesson)
        self.ledger.progress.add(advance)

    def _start_from(self, snapshot: Snapshot) -> None:
        self.ledger = snapshot.ledger
        self._connection.migrate(self.ledger)
        models, unspelled = snapshot.models(), self.ledger.agreement.unspelled
        models.new_classes = {(Key(tenant, target), name) for tenant, target, name in unspelled}
        self._adopt(snapshot.settings, models)

    def _adopt(self, logged: Settings, models: Models) -> None:
        config, self.logged = self._connection.topics.config, logged
        self.agrees = fingerprint(logged) == fingerprint(self._mine)
        settings = self._mine.after(logged) if self.agrees else logged
        models = models.under(settings, self._connection.pulse)
        self.router = Router(config if self.agrees else logged.applied_to(config), models)

    def _apply_all(self) -> None:
        while self._unapplied:
            self._connection.pulse()
            self._apply_next()

    def _apply_next(self) -> None:
        offset, key, value = self._unapplied.popleft()
        self.ledger.checkpoints.growth += max(len(value), _LEAST_COST)
        try:
            self._apply(offset, key, value)
        except Damaged as error:
            checkpoints.require_not_overtaken(self._connection, offset)
            problem = f"the record at offset {offset} is unusable, as {error}"
            raise checkpoints.Unrecoverable(self._connection, problem) from None
        self._connection.migrate(self.ledger)
        self.ledger.log.last = mark_of(offset, key, value)

    def _apply(self, offset: int, key: bytes, value: bytes) -> None:
        if piece := lesson_piece(key):
            self._lesson(offset, *piece, value)
        elif key == SETTINGS:
            self._settings(*decode_settings(value))
        elif key == START:
            self.ledger.progress.positions = self.ledger.progress.positions or decode_start(value)
        elif key == TENANT:
            self._tenant(offset, decode_tenant(value))
        elif key == DROP:
            target = self.settings.by_key().get(decode_drop(value))
            self.models.drop([key for key in self.models if key.target == target])
        elif key == RESET:
            self._reset(decode_pointer(key, offset, value))
        elif key == SEED:
            if not self.ledger.agreement.number:
                self._reset(decode_pointer(key, offset, value))
                self.ledger.checkpoints.newest = None  # only the log before it shows that it counts
        elif key == CHECKPOINT:
            self._checkpoint(offset, decode_pointer(key, offset, value))
        else:
            raise Damaged(FOREIGN)

    def _lesson(self, offset: int, id: str, index: int, count: int, piece: bytes) -> None:
        if index == 0:
            self._pieces[id] = []
        if id not in self._pieces:  # it began before a reset, and is lost with that era
            return
        self._pieces[id].append(piece)
        if index == count - 1:
            data = b"".join(self._pieces.pop(id))
            self._whole_lesson(offset, id, data)

    def _whole_lesson(self, offset: int, id: str, data: bytes) -> None:
        ledger = self.ledger
        own = id in ledger.log.ahead
        ledger.log.ahead.discard(id)
        self.models.settle()
        if own and not self.models.new_classes and not ledger.checkpoints.owed:
            return
        # A tenant's part is void if its writer had yet to see that tenant restored or erased.
        lesson = Lesson.decode(data)
        void = {digest for digest, at in ledger.lineage.tenants.items() if at >= lesson.followed}
        if lesson.drop_tenants(void) & ledger.lineage.erased.keys():
            self._purge(offset)
        if not own:
            self._require_no_gap(lesson)
            lesson.teach(self.router, ledger.lineage.era)
            ledger.progress.add(lesson.advance, void)
        for key, part in lesson.parts_for(self.settings):
            self._settle_spellings(key, part["labels"])

    def _require_no_gap(self, lesson: Lesson) -> None:
        """A worker may write on to a log that has just been cut. A reset leaves gaps by design."""
        same_era = lesson.era == self.ledger.lineage.era
        if same_era and self.ledger.progress.lacks_before(lesson.advance):
            raise Damaged("the lessons before it are lost, as in an unclean leader election")

    def _settle_spellings(self, key: Key, labels: list[str]) -> None:
        """Two workers may first meet a class in two spellings. The first in the log holds."""
        models = self.models
        for label in labels if models.new_classes else ():
            name = normalised(label, self.settings.model.case_sensitive)
            if (key, name) in models.new_classes:
                models.new_classes.remove((key, name))
                classes = models.to_change(key).classes
                if (slot := classes.find(label)) != NONE:
                    classes.respell(slot, label)
        models.settle()

    def _settings(self, number: int, settings: Settings, join: dict[str, int]) -> None:
        """The first record of each number wins."""
        if number == self.ledger.agreement.number + 1:
            self.ledger.agreement.join_partitions = join | self.ledger.agreement.join_partitions
            if number > 1 and fingerprint(settings) != fingerprint(self.settings):
                self.ledger.agreement.superseded.append(fingerprint(self.settings))
            self.ledger.agreement.number = number
            # Before the first, the model was empty, but shaped by this replica's own settings.
            self._adopt(settings, self.models if number > 1 else Models(settings))

    def _checkpoint(self, offset: int, pointer: Pointer) -> None:
        """A checkpoint trims by the last that it knew of. So the next one owed must know this."""
        checkpointing = self.ledger.checkpoints
        if pointer.era == self.ledger.lineage.era:
            checkpointing.newest, checkpointing.growth = pointer, 0
            if checkpointing.owed and pointer.covers > checkpointing.owed_past:
                checkpointing.owed, checkpointing.owed_past = checkpointing.owed - 1, offset

    def _tenant(self, offset: int, change: TenantChange) -> None:
        ledger, digest = self.ledger, digest_of(change.tenant)
        self.models.drop([Key(change.tenant, target) for target in self.settings.label_fields])
        ledger.lineage.tenants[digest] = offset
        if change.pointer is None:
            ledger.lineage.erased[digest] = change.time
            ledger.lineage.erasures[digest] = change.erasures
            ledger.rows = {}  # some are checksums of the tenant's rows
            ledger.progress.restored.pop(digest, None)
            self._purge(offset)
            return
        snapshot = checkpoints.load(self._connection, change.pointer)
        for key, frozen in snapshot.models().under(self.settings).frozen().items():
            self.models.put(key, frozen)
        ledger.progress.restored[digest] = snapshot.ledger.progress.joined

    def _purge(self, offset: int) -> None:
        """Have checkpoints written until Kafka no longer holds the log up to here."""
        self.ledger.checkpoints.owed, self.ledger.checkpoints.owed_past = _CHECKPOINTS_KEPT, offset

    def _reset(self, pointer: Pointer) -> None:
        written, before, self.written = self.written, self.ledger, None
        if written and written.id == pointer.snapshot:
            snapshot = checkpoints.placed(written, pointer)
        else:
            snapshot = checkpoints.load(self._connection, pointer)
        self._start_from(snapshot)
        # Workers went on while the reset was written.
        self.ledger.agreement.join_partitions |= before.agreement.join_partitions
        for partition, position in before.progress.positions.items():
            then = self.ledger.progress.positions.setdefault(partition, position)
            if then.topic_id == position.topic_id and then.offset < position.offset:
                self.ledger.progress.positions[partition] = position
        self.ledger.lineage.erased |= before.lineage.erased
        self.ledger.lineage.erasures |= before.lineage.erasures
        if before.checkpoints.owed:
            self._purge(pointer.covers)
        self._pieces.clear()

    def require_agreement(self) -> None:
        if not self.agrees:
            raise Fatal(
                "Another worker has started with other features or learning settings, which now "
                "hold for the whole group. Start this worker again with the same config."
            )

    def close(self) -> None:
        self._reader.close()
