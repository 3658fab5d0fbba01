"""A service on the in-memory broker, stepped by hand."""

import json
import threading
from contextlib import closing

from streamnb.errors import Transient
from streamnb.service import topics
from streamnb.service.connection import Connection
from streamnb.service.log import rollback
from streamnb.service.service import Service
from streamnb.service.status import Status
from streamnb.state.store import Store
from tests.kafka.memory import MemoryBroker
from tests.service.common import FEATURES
from tests.support import config_of, encoded


class Stepped:
    """One worker at a time. As in `serve`, a `Transient` error starts it anew."""

    def __init__(self, folder, features=FEATURES, **sections):
        sections = {"kafka": {"partitions": 1}, "state": {"dir": str(folder)}} | sections
        self.config = config_of(features, **sections)
        self.broker, self.store = MemoryBroker(), Store(self.config.state_dir)
        self.store.folder.mkdir(parents=True, exist_ok=True)
        self.input = self.config.kafka.input_topics[0]
        self.broker.connect(self.config).create(topics.wanted(self.config))
        self.worker = self.client = None

    @property
    def model(self):
        return self.worker.replica.model

    def log(self, suffix):
        return self.broker.log((f"{self.config.name}-{suffix}", 0))

    def send(self, events):
        self.broker.produce(self.input, list(map(encoded, events)))

    def start(self, accept_loss=False):
        self.stop()
        self.client = self.broker.connect(self.config)
        service = Service(self.config, Status(), threading.Event(), accept_loss)
        self.worker = service.start_worker(self.client)
        self.worker.step()

    def stop(self):
        if self.worker:
            self.worker.close()
        if self.client:
            self.client.close()
        self.worker = self.client = None

    def drain(self, events=()):
        """Send these, and step until a step commits nothing."""
        self.send(events)
        idle = 0
        while idle < 3:
            before = self.log("model").end
            try:
                self.worker.step() if self.worker else self.start()
            except Transient:
                self.start()
            idle = idle + 1 if self.log("model").end == before else 0

    def save(self):
        return self.store.save(self.worker.replica.snapshot())

    def restore(self, snapshot):
        with closing(self.broker.connect(self.config)) as client:
            connection = Connection(client, topics.prepare(client, self.config))
            return rollback.restore(connection, snapshot)

    def predictions(self):
        records = self.broker.records(self.config.kafka.output_topic)
        return [json.loads(record.value) for record in records]
