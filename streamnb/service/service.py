"""The service: connect, recover, work; and after any failure, the same again."""

import logging
import shutil
import sqlite3
import threading
import time
from contextlib import closing, suppress

from streamnb.config import Config
from streamnb.errors import Fatal, Transient
from streamnb.kafka.connect import connect
from streamnb.service import joiner, topics
from streamnb.service.keeper import Keeper
from streamnb.service.link import Link
from streamnb.service.recovery import recover
from streamnb.service.shutdown import Stopped
from streamnb.service.status import Status, Tally
from streamnb.service.worker import Worker
from streamnb.state.store import Store
from streamnb.warm_up import warm_up

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0
_REPORT_EVERY = 10.0


class Service:
    def __init__(
        self, config: Config, status: Status, stop: threading.Event, accept_loss: bool = False
    ) -> None:
        self._config, self._status, self._stop, self._accept_loss = (
            config,
            status,
            stop,
            accept_loss,
        )
        self._store = Store(config.state_dir)
        self._keeper = Keeper(self._store, config.state.snapshot_every, status)
        self._reported, self._next_report = Tally(), 0.0

    def run(self) -> None:
        """Returns once `stop` is set. Raises `Fatal` where trying again cannot help."""
        with self._store.locked(), suppress(Stopped):
            log.info("Loading the kernel, which the very first start has to compile")
            warm_up(self._pulse)
            pause = _FIRST_PAUSE
            while not self._stop.is_set():
                try:
                    self._work()
                except Transient as error:
                    pause = _FIRST_PAUSE if self._status.ready else min(2 * pause, _LONGEST_PAUSE)
                    self._status.recoveries += self._status.ready
                    self._status.ready = False
                    log.warning("%s. Trying again in %g s", str(error).rstrip("."), pause)
                    self._stop.wait(pause)
        log.info("Stopped")

    def _work(self) -> None:
        config, store = self._config, self._store
        self._pulse()
        self._keeper.wait()
        log.info("Connecting to Kafka at %s", ", ".join(config.kafka.bootstrap_servers))
        with closing(connect(config)) as client:
            link = Link(client, topics.prepare(client, config), self._pulse)
            # First, since it ends the transaction that a crash left open, which blocks all readers.
            transactor = client.transactor(
                f"{config.name}-{store.worker_id()}", min(link.topics.limits.values())
            )
            replica = recover(link, store)
            worker = Worker(
                link, transactor, replica, self._keeper, self._status, self._accept_loss
            )
            try:
                with closing(worker):
                    self._loop(worker)
            except sqlite3.Error as error:
                raise self._index_failure(error) from None
            self._status.ready = False
            self._keeper.wait()
            self._keeper.snapshot(replica)
        self._keeper.wait()

    def _loop(self, worker: Worker) -> None:
        while not self._stop.is_set():
            self._status.beat = time.monotonic()
            worker.step()
            self._report()

    def _pulse(self) -> None:
        self._status.beat = time.monotonic()
        if self._stop.is_set() and not self._status.ready:
            raise Stopped

    def _index_failure(self, error: sqlite3.Error) -> Exception:
        folder = self._store.folder / joiner.FOLDER
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            shutil.rmtree(folder)
            return Transient(f"The index in {folder} is damaged, and will be rebuilt from Kafka")
        return Fatal(
            f"Cannot write the index of pending events in {folder}: {error}. Nothing is lost. "
            "Free some space or mend the disk, then start again."
        )

    def _report(self) -> None:
        """Say what has happened lately, if anything has."""
        total, before = self._status.total, self._reported
        events, reasons = total.events - before.events, total.dead_letters - before.dead_letters
        if time.monotonic() < self._next_report or not (events or reasons):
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
