"""A copy of the group's model, kept up to date from the model log."""

import time

from streamnb.errors import Fatal
from streamnb.kafka.client import Records
from streamnb.model.model import Model
from streamnb.model.settings import Settings
from streamnb.service import checkpoints
from streamnb.service.link import Link, items_of
from streamnb.service.log_records import (
    CHECKPOINT,
    FOREIGN,
    RESET,
    SEED,
    SETTINGS,
    decode_pointer,
    decode_settings,
    fingerprint,
    lesson_piece,
    mark_of,
)
from streamnb.state.container import Damaged
from streamnb.state.ledger import Ledger, Pointer
from streamnb.state.lesson import Lesson, Progress
from streamnb.state.snapshot import Snapshot

# A small record takes about as long to replay as one of this size, and the log's growth
# stands for the time that a restart takes.
_LEAST_COST = 4096
_LONGEST_FOLLOW = 1.0


class Replica:
    model: Model
    agrees: bool
    """Whether the log's settings are this worker's, but for those that only score."""

    def __init__(self, link: Link, snapshot: Snapshot | None) -> None:
        self._link, topics = link, link.topics
        self._mine = Settings.of(topics.config)
        self._pieces: dict[str, list[bytes]] = {}  # of lessons that are not yet complete
        self.ledger = snapshot.ledger if snapshot else Ledger(topics.cluster, topics.log_id)
        self._adopt(snapshot.model() if snapshot else Model(self._mine))
        self._reader = link.client.reader()
        self._reader.seek({topics.log: self.ledger.offset})

    @property
    def settled(self) -> bool:
        """Whether the ledger says exactly what the model holds, as a snapshot needs."""
        return not self._pieces

    def snapshot(self) -> Snapshot:
        assert self.settled
        return Snapshot.of(self.model, self.ledger)

    def follow(self) -> None:
        """Apply what has arrived, without waiting."""
        deadline = time.monotonic() + _LONGEST_FOLLOW
        while time.monotonic() < deadline and (polled := self._reader.poll(0, 1000)):
            for records in polled:
                self._apply_all(records)
        self.ledger.offset = self._reader.position(self._link.topics.log)

    def catch_up(self) -> None:
        """Apply all that had been committed when this was called."""
        partition = self._link.topics.log
        for records in self._link.read_on(self._reader, partition, self._link.end(partition)):
            self._apply_all(records)
        self.ledger.offset = self._reader.position(partition)

    def committed(self, lesson: str, progress: Progress) -> None:
        """Note a lesson of this worker's own, which the model has learned already."""
        self.ledger.ahead.add(lesson)
        progress.note_in(self.ledger)

    def _adopt(self, model: Model) -> None:
        self.agrees = fingerprint(model.settings) == fingerprint(self._mine)
        self.model = model.under(self._mine) if self.agrees else model

    def _apply_all(self, records: Records) -> None:
        for offset, key, value in items_of(records):
            self.ledger.growth += max(len(value), _LEAST_COST)
            try:
                self._apply(offset, key, value)
            except Damaged as error:
                checkpoints.require_not_overtaken(self._link, offset)
                problem = f"the record at offset {offset} is unusable, as {error}"
                raise checkpoints.Unrecoverable(self._link, problem) from None
            self.ledger.last = mark_of(offset, key, value)

    def _apply(self, offset: int, key: bytes, value: bytes) -> None:
        if piece := lesson_piece(key):
            self._lesson(*piece, value)
        elif key == SETTINGS:
            self._settings(*decode_settings(value))
        elif key == RESET:
            self._reset(decode_pointer(key, offset, value))
        elif key == SEED:
            if not self.ledger.settings_number:
                self._reset(decode_pointer(key, offset, value))
                self.ledger.checkpoint = None  # only the log before it shows that it counts
        elif key == CHECKPOINT:
            pointer = decode_pointer(key, offset, value)
            if pointer.era == self.ledger.era:
                self.ledger.checkpoint, self.ledger.growth = pointer, 0
        else:
            raise Damaged(FOREIGN)

    def _lesson(self, id: str, index: int, count: int, piece: bytes) -> None:
        if index == 0:
            self._pieces[id] = []
        if id not in self._pieces:  # it began before a reset, and is lost with that era
            return
        self._pieces[id].append(piece)
        if index == count - 1:
            data = b"".join(self._pieces.pop(id))
            self._whole_lesson(id, data)

    def _whole_lesson(self, id: str, data: bytes) -> None:
        own = id in self.ledger.ahead
        self.ledger.ahead.discard(id)
        if not own or len(self.ledger.named) < len(self.model.bayes.classes):
            lesson = Lesson.decode(data)
            if not own:
                lesson.teach(self.model, self.ledger)
            lesson.settle_spellings(self.model, self.ledger)

    def _settings(self, number: int, settings: Settings, join: dict[str, int]) -> None:
        """The first record of each number wins."""
        if number == self.ledger.settings_number + 1:
            self.ledger.join_partitions = join | self.ledger.join_partitions
            if number > 1 and fingerprint(settings) != fingerprint(self.model.settings):
                self.ledger.superseded.append(fingerprint(self.model.settings))
            self.ledger.settings_number = number
            self._adopt(self.model.under(settings))

    def _reset(self, pointer: Pointer) -> None:
        snapshot, before = checkpoints.load(self._link, pointer), self.ledger
        self.ledger = snapshot.ledger
        # Workers went on while the reset was written.
        self.ledger.join_partitions |= before.join_partitions
        for partition, position in before.positions.items():
            then = self.ledger.positions.setdefault(partition, position)
            if then.topic_id == position.topic_id and then.offset < position.offset:
                self.ledger.positions[partition] = position
        self._pieces.clear()
        self._adopt(snapshot.model())

    def require_agreement(self) -> None:
        if not self.agrees:
            raise Fatal(
                "Another worker has started with other features or learning settings, which now "
                "hold for the whole group. Start this worker again with the same config."
            )

    def close(self) -> None:
        self._reader.close()
