"""A group of workers, each of which a test can step, crash and start again."""

import json
import shutil
import threading
import time
from contextlib import closing

from streamnb.errors import Transient
from streamnb.service import backups, topics
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints, rollback
from streamnb.service.log.replica import Replica
from streamnb.service.service import Service
from streamnb.service.status import Status
from streamnb.state.store import Store
from tests.kafka.memory import MemoryBroker
from tests.support import config_of, encoded

NOW = 1_800_000_000.0


class Group:
    def __init__(self, folder, monkeypatch, features, partitions=1, broker=None, **sections):
        self.now, self.broker = NOW, broker or MemoryBroker()
        self._folder, self._workers = folder, {}
        self.sections = {"features": features, "kafka": {"partitions": partitions}} | sections
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.setattr(time, "sleep", self._sleep)
        monkeypatch.setattr(backups, "connect", self.broker.connect)
        self.config = self._config_for("a")
        self.input = self.config.kafka.input_topics[0]
        self.connect()  # which creates the topics

    def _sleep(self, seconds):
        self.now += seconds

    def _config_for(self, name):
        state = self.sections.get("state", {}) | {"dir": self._folder / name}
        return config_of(**self.sections | {"state": state})

    def start(self, name="a", accept_loss=False):
        """One that is running is stopped first."""
        if name in self._workers:
            self.crash(name)
        config = self._config_for(name)
        config.state_dir.mkdir(exist_ok=True)
        service = Service(config, Status(), threading.Event(), accept_loss)
        client = self.broker.connect(config)
        self._workers[name] = service, client, service.start_worker(client)

    def take_over(self, accept_loss=False):
        """Start a lone worker anew, and let it take its partitions."""
        self.start(accept_loss=accept_loss)
        self.worker().step()

    def crash(self, name="a", lose_disk=False):
        service, client, worker = self._workers.pop(name)
        client.crash()
        worker.close()
        service._backups.wait()
        if lose_disk:
            shutil.rmtree(self._folder / name)

    def close(self):
        for name in self.running:
            self.crash(name)

    @property
    def running(self):
        return list(self._workers)

    def service(self, name="a"):
        return self._workers[name][0]

    def worker(self, name="a"):
        return self._workers[name][2]

    def model(self, name="a"):
        return self.worker(name).replica.models.only

    def step(self, name="a"):
        try:
            self.worker(name).step()
        except Transient:
            self.crash(name)
            self.start(name)

    def settle(self, seconds=0.0):
        """Step every worker until nothing more is written; then again as this much time passes."""
        for pause in [0.0, *[seconds / 4] * 4] if seconds else [0.0]:
            self.now += pause
            quiet = 0
            while quiet < 3:
                before = self._ends()
                for name in self.running:
                    self.step(name)
                quiet = quiet + 1 if self._ends() == before else 0

    def drain(self, events=()):
        """Send these, and settle, with one worker if none runs."""
        self.send(events)
        if not self.running:
            self.start()
        self.settle()

    def store(self, name="a"):
        (self._folder / name).mkdir(exist_ok=True)
        return Store(self._folder / name)

    def log(self, suffix):
        """The first partition of one of the service's topics."""
        return self.broker.log((f"{self.config.name}-{suffix}", 0))

    def restore(self, snapshot):
        return rollback.restore(self.connect(), snapshot)

    def _ends(self):
        return [log.end for topic in self.broker.topics.values() for log in topic.logs]

    def send(self, events, at=None, partition=0, transaction=None):
        """`at` is in epoch seconds: one for all, or a list. By default, the present."""
        times = at if isinstance(at, list) else [self.now if at is None else at] * len(events)
        stamps = [round(1000 * each) for each in times]
        values = list(map(encoded, events))
        (transaction or self.broker).produce(self.input, values, partition, stamps)

    def predictions(self):
        records = self.broker.records(self.config.kafka.output_topic)
        return [json.loads(record.value) for record in records]

    def dead_letters(self):
        """The reason and the value of each."""
        records = self.broker.records(self.config.kafka.dead_letter_topic)
        return [(dict(r.headers)["streamnb.error.reason"].decode(), r.value) for r in records]

    def connect(self):
        config = self._config_for("reader")
        client = self.broker.connect(config)
        return Connection(client, topics.prepare(client, config))

    def wait_for_backups(self):
        for service, _, _ in self._workers.values():
            service._backups.wait()
            service._backups._checkpointing.wait()

    def replayed(self):
        return self.replayed_models().only

    def replayed_models(self):
        """The models of a worker that has only read what Kafka holds."""
        connection = self.connect()
        with closing(Replica(connection, checkpoints.newest(connection))) as replica:
            replica.catch_up()
            return replica.models
