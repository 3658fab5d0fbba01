"""The service: connect, recover, work; and after any failure, the same again."""

import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from streamnb.config import Config
from streamnb.display import reused_ids
from streamnb.errors import Fatal, Transient
from streamnb.formats.registry import require_extra
from streamnb.kafka.client import Client
from streamnb.kafka.connect import connect
from streamnb.service import topics, watchdog
from streamnb.service.backups import Backups
from streamnb.service.connection import Connection
from streamnb.service.join import joiner
from streamnb.service.log.recovery import recover
from streamnb.service.log.start import skip_history
from streamnb.service.poll_limit import PollLimit
from streamnb.service.shutdown import Stopped
from streamnb.service.status import Status, Tally
from streamnb.service.worker import Worker
from streamnb.state.store import Store
from streamnb.warm_up import warm_up

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0
_REPORT_EVERY = 10.0
_DISK = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN


class Service:
    def __init__(
        self, config: Config, status: Status, stop: threading.Event, accept_loss: bool = False
    ) -> None:
        self._config, self._status, self._stop = config, status, stop
        self._accept_loss, self._poll_limit = accept_loss, PollLimit()
        self._store = Store(config.state_dir)
        self._backups = Backups(self._store, config.state.snapshot_every, status)
        self._reported, self._next_report = Tally(), 0.0

    def run(self) -> None:
        """Returns once `stop` is set. Raises `Fatal` where trying again cannot help."""
        require_extra(self._config)
        self._config.prepare()
        with self._store.locked(), suppress(Stopped):
            warm_up(self._config, self._pulse)
            with watchdog.watched(self._status, watchdog.patience(self._config)):
                self._persist()
        log.info("Stopped")

    def _persist(self) -> None:
        pause = _FIRST_PAUSE
        while not self._stop.is_set():
            try:
                with _disk_failures(self._store.folder):
                    self._work()
            except Transient as error:
                pause = _FIRST_PAUSE if self._status.ready else min(2 * pause, _LONGEST_PAUSE)
                self._status.recoveries += self._status.ready
                self._status.ready = False
                sentence = str(error) if str(error).endswith((".", "?")) else f"{error}."
                log.warning("%s Trying again in %g s", sentence, pause)
                self._stop.wait(pause)

    def _work(self) -> None:
        self._pulse()
        self._backups.wait()
        log.info("Connecting to Kafka at %s", ", ".join(self._config.kafka.bootstrap_servers))
        with closing(connect(self._config)) as client:
            with closing(self.start_worker(client)) as worker:
                self._loop(worker)
            self._status.ready = False
            self._backups.wait()
            self._backups.snapshot(worker.replica)
        self._backups.wait()

    def start_worker(self, client: Client) -> Worker:
        """Recover the model, and begin to join the group."""
        config, store = self._config, self._store
        connection = Connection(client, topics.prepare(client, config), self._pulse)
        # First, since it ends the transaction that a crash left open, which blocks all readers.
        record_limit = min(connection.topics.limits.values())
        transactor = client.transactor(f"{config.name}-{store.worker_id()}", record_limit)
        replica = recover(connection, store)
        skip_history(connection, replica)
        lasting = self._backups, self._status, self._poll_limit
        return Worker(connection, transactor, replica, *lasting, self._accept_loss)

    def _loop(self, worker: Worker) -> None:
        while not self._stop.is_set():
            self._status.beat = time.monotonic()
            worker.step()
            self._report()

    def _pulse(self) -> None:
        self._status.beat = time.monotonic()
        if self._stop.is_set() and not self._status.ready:
            raise Stopped

    def _report(self) -> None:
        """Say what has happened lately, if anything has."""
        total, before = self._status.total, self._reported
        events, reasons = total.events - before.events, total.dead_letters - before.dead_letters
        reuses = total.reused_ids - before.reused_ids
        if time.monotonic() < self._next_report or not (events or reasons or reuses):
            return
        self._reported, self._next_report = total, time.monotonic() + _REPORT_EVERY
        predictions = total.predictions - before.predictions
        log.info(
            f"Read {events.total():,} events, {events['labelled']:,} of them labelled; "
            f"published {predictions:,} predictions"
        )
        if reasons:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
            log.warning("Sent dead letters to %s: %s", self._config.kafka.dead_letter_topic, counts)
        if reuses:
            log.warning("%s", reused_ids(reuses))


@contextmanager
def _disk_failures(folder: Path) -> Iterator[None]:
    try:
        with _index_damage(folder / joiner.FOLDER):
            yield
    except (OSError, sqlite3.Error) as error:
        raise Fatal(
            f"Cannot use the state folder {folder}: {error}. Nothing is lost. "
            "Free some space or mend the disk, then start again."
        ) from None


@contextmanager
def _index_damage(index: Path) -> Iterator[None]:
    """Damage can also make a file read-only. If the disk is, the removal fails."""
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK:
            raise
        shutil.rmtree(index)
        raise Transient(
            f"The index in {index} is damaged, and will be rebuilt from Kafka"
        ) from None
