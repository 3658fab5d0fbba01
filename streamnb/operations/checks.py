"""Would `serve` start? No check makes a topic, joins the group, takes a lock or fences a worker."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.display import counted
from streamnb.errors import Fatal, Transient
from streamnb.formats.registry import open_registry
from streamnb.kafka.client import Client, Partition
from streamnb.kafka.connect import connect, library_of
from streamnb.service.connection import Connection
from streamnb.service.log.recovery import rehearse
from streamnb.service.topics import Topics, check_settings, settings_of, wanted, weaknesses
from streamnb.state.ledger import Ledger
from streamnb.state.store import Store

Grade = Literal["ok", "note", "FAILED"]
Remarks = Iterator[tuple[Grade, str]]

_READ_FOR = 1.0  # a broker refuses a fetch at once, but says nothing when it has no records
_ANY_RECORD_LIMIT = 1 << 20


class Finding(NamedTuple):
    subject: str
    grade: Grade
    text: str


class Checks:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._ledger = Ledger()
        self._client: Client | None = None

    def findings(self) -> Iterator[Finding]:
        try:
            yield from self._run("config", self._settings)
            yield from self._run("state", self._folder)
            yield from self._run("snapshot", self._snapshot)
            yield from self._run("registry", self._registry)
            yield from self._run("connection", self._connection)
            if self._client is not None:
                yield from self._run("topics", self._topics)
                yield from self._run("reading", self._reading)
                yield from self._run("group", self._group)
                yield from self._run("producer", self._transactions)
                yield from self._run("model log", self._lineage)
                untried = "The rights to write and create cannot be tried without using them."
                yield Finding("rights", "note", untried)
        finally:
            self._disconnect()

    def _run(self, subject: str, check: Callable[[], Remarks]) -> Iterator[Finding]:
        try:
            for grade, text in check():
                yield Finding(subject, grade, text)
        except (Fatal, Transient, OSError) as error:
            self._disconnect()  # a client is of no use after an error
            yield Finding(subject, "FAILED", str(error))

    @property
    def _kafka(self) -> Client:
        self._client = self._client or connect(self._config)
        return self._client

    def _disconnect(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client = None

    def _settings(self) -> Remarks:
        self._config.prepare()
        yield "ok", f"{self._config.name}, with {counted(len(self._config.features), 'feature')}"

    def _folder(self) -> Remarks:
        folder = self._config.state_dir
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
            raise Fatal(f"{nearest} is not a folder that can be written. Set state.dir to one.")
        yield "ok", f"{folder} can be {'written' if nearest == folder else 'created'}"

    def _snapshot(self) -> Remarks:
        store = Store(self._config.state_dir)
        if found := store.newest():
            path, snapshot = found
            self._ledger = snapshot.ledger
            examples = snapshot.models(Settings.of(self._config)).examples
            yield "ok", f"{path.name} fits the config, and holds {counted(examples, 'example')}"
        elif store.paths():
            yield "note", "Every snapshot is damaged. `serve` will take the model from Kafka."

    def _registry(self) -> Remarks:
        if registry := open_registry(self._config):
            registry.close()
            yield "ok", f"{self._config.registry.url} answers"

    def _connection(self) -> Remarks:
        servers = ", ".join(self._config.kafka.bootstrap_servers)
        brokers, cluster = self._kafka.brokers(), self._kafka.cluster_id()
        library = library_of(self._config)
        yield "ok", f"{servers}: cluster {cluster}, {counted(brokers, 'broker')}, on {library}"

    def _topics(self) -> Remarks:
        topics, brokers = wanted(self._config), self._kafka.brokers()
        found = self._kafka.describe([topic.name for topic in topics])
        for topic in (topic for topic in topics if topic.name in found):
            settings = settings_of(self._kafka, self._config, topic.name)
            try:
                check_settings(topic, settings)
            except Fatal as error:
                yield "FAILED", str(error)
            else:
                yield "ok", f"{topic.name}, {counted(found[topic.name].partitions, 'partition')}"
            for weakness in weaknesses(topic.name, found[topic.name], settings, brokers):
                yield "note", weakness
        if missing := [topic.name for topic in topics if topic.name not in found]:
            yield "note", f"`serve` will create {', '.join(missing)}"

    def _reading(self) -> Remarks:
        kafka, client = self._config.kafka, self._kafka
        written = kafka.output_topic, kafka.dead_letter_topic
        names = [topic.name for topic in wanted(self._config) if topic.name not in written]
        if found := client.describe(names):
            with closing(client.reader()) as reader:
                reader.seek(client.ends([Partition(name, 0) for name in found], stable=True))
                deadline = time.monotonic() + _READ_FOR
                while time.monotonic() < deadline:
                    reader.poll(0.1, 1000)
            yield "ok", ", ".join(name for name in names if name in found)

    def _transactions(self) -> Remarks:
        """A broker judges the timeout only when it registers an id. No worker has this one."""
        self._kafka.transactor(f"{self._config.name}-check", _ANY_RECORD_LIMIT)
        yield "ok", "the broker allows transactions, and their timeout"

    def _group(self) -> Remarks:
        self._kafka.check_join()
        yield "ok", f"{self._config.name}, with {counted(self._kafka.members(), 'worker')} running"

    def _lineage(self) -> Remarks:
        """Whether the model log, the group's offsets and the snapshot belong together."""
        client, names = self._kafka, [topic.name for topic in wanted(self._config)]
        topics = Topics(self._config, client.cluster_id(), client.describe(names), limits={})
        if len(topics.found) == len(names):
            rehearse(Connection(client, topics), Store(self._config.state_dir))
            yield "ok", f"{topics.log.topic} fits the config and the state folder"
        elif self._ledger.log.topic_id and topics.log.topic not in topics.found:
            raise Fatal(
                f"The snapshot follows another {topics.log.topic}: one on another cluster, or one "
                "since deleted. `serve` refuses it until `streamnb restore` has run, or the folder "
                "is moved away."
            )
