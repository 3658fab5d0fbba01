"""Snapshots and checkpoints, written in the background from a copy of the committed model."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from streamnb.errors import Fatal, Transient
from streamnb.kafka.connect import connect
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints
from streamnb.service.log.replica import Replica
from streamnb.service.status import Status
from streamnb.service.topics import Topics
from streamnb.state.ledger import Pointer
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 30.0, 3600.0


class _Background:
    """One job at a time. None is needed for safety, so the process may end in the middle of it."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, job: Callable[[], None]) -> None:
        self._thread = threading.Thread(target=job, daemon=True)
        self._thread.start()

    def wait(self) -> None:
        if self._thread is not None:
            self._thread.join()


class Backups:
    """It outlives the worker's connections."""

    def __init__(self, store: Store, every: float, status: Status) -> None:
        self.store, self._every, self._status = store, every, status
        self._saving, self._checkpointing = _Background(), _Background()
        self._due = time.monotonic() + every
        self._saved: object = None
        self._erased: dict[str, float] = {}  # the tenants that the older snapshots are rid of
        self._awaited: tuple[Pointer | None, float] = None, 0.0
        self._retry_after = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._due and not self._saving.busy

    def snapshot(self, replica: Replica) -> None:
        if not replica.settled:
            return
        self._due = time.monotonic() + self._every
        ledger = replica.ledger
        place = ledger.log.topic_id, ledger.log.offset, frozenset(ledger.log.ahead)
        if place == self._saved:
            self._status.snapshot_time = time.time()
        else:
            snapshot = replica.snapshot()
            self._saving.start(lambda: self._save(snapshot, place))

    def wait(self) -> None:
        self._saving.wait()

    def _save(self, snapshot: Snapshot, place: object) -> None:
        self._status.describe_tenants(snapshot)
        try:
            self.store.save(snapshot)
            if (erased := snapshot.ledger.lineage.erased) != self._erased:
                self.store.erase(erased)
                self._erased = erased
        except OSError as error:
            log.warning(
                "Cannot write a snapshot to %s: %s. Nothing is lost, as Kafka holds the model, "
                "but a restart will take longer",
                self.store.folder,
                error.strerror,
            )
        else:
            self._saved, self._status.snapshot_time = place, snapshot.created

    def checkpoint(self, topics: Topics, replica: Replica) -> None:
        """Write one if the log has grown by the model's size since the last."""
        older, (awaited, until) = replica.ledger.checkpoints.newest, self._awaited
        size = max(topics.config.state.checkpoint_every, older.size if older else 0)
        if (
            (replica.ledger.checkpoints.growth < size and not replica.ledger.checkpoints.owed)
            or self._checkpointing.busy
            or not replica.settled
        ):
            return
        if older == awaited and time.monotonic() < until:  # the last has not come round yet
            return
        # Each try that fails leaves chunks behind until one succeeds, so tries grow rare.
        retry_after = 2 * self._retry_after if older == awaited else 0
        self._retry_after = min(max(retry_after, _FIRST_RETRY), _LONGEST_RETRY)
        self._awaited = older, time.monotonic() + self._retry_after
        snapshot = replica.snapshot()
        self._checkpointing.start(lambda: _checkpoint(topics, snapshot))


def _checkpoint(topics: Topics, snapshot: Snapshot) -> None:
    try:
        with closing(connect(topics.config)) as client:
            connection = Connection(client, topics)
            topics.require_unchanged(client)
            checkpoints.write(connection, snapshot)
            if older := snapshot.ledger.checkpoints.newest:
                checkpoints.trim(connection, older)
    except (Fatal, Transient) as error:
        log.warning("Cannot write a checkpoint, so the model log goes on growing: %s", error)
    else:
        log.info("Wrote a checkpoint at offset %d of the model log", snapshot.ledger.log.offset)
