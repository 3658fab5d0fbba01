"""The cluster's state, and what a test does to it from outside."""

import base64
import random
import time
import uuid
from typing import NamedTuple

from streamnb.errors import Transient
from tests.kafka.memory.client import MemoryClient
from tests.kafka.memory.group import Group
from tests.kafka.memory.log import Log
from tests.kafka.memory.transaction import Transaction

DEFAULT_SETTINGS = {
    "cleanup.policy": "delete",
    "max.message.bytes": "1048588",
    "message.timestamp.after.max.ms": "3600000",
    "message.timestamp.type": "CreateTime",
    "min.insync.replicas": "1",
    "retention.bytes": "-1",
    "retention.ms": "604800000",
    "unclean.leader.election.enable": "false",
}


class StoredTopic(NamedTuple):
    id: str
    logs: list[Log]
    settings: dict[str, str]


class MemoryBroker:
    """A cluster of one broker.

    Args:
        clock: Gives the epoch seconds with which records are stamped; by default `time.time`.
        seed: With one, each poll takes the partitions in a random order and a random part of each.
            Without, it takes all that it may, and starts one partition further each time.
    """

    def __init__(self, cluster_id=None, clock=None, seed=None):
        self.cluster_id = cluster_id or _new_id()
        self.clock = clock or (lambda: time.time())
        self.random = None if seed is None else random.Random(seed)
        self.topics = {}
        self.transactors = {}
        """The newest holder of each transactional id."""
        self.while_waiting = []
        """Calls to make where a real client would wait for another program."""
        self._groups = {}

    def connect(self, config):
        return MemoryClient(self, config.name)

    def create(self, topic, partitions=1, settings=None):
        self.load(topic, _new_id(), [Log() for _ in range(partitions)], settings)

    def load(self, topic, topic_id, logs, settings=None):
        """A topic from a dump: one `Log(records, start, end)` for each partition."""
        self.topics[topic] = StoredTopic(topic_id, list(logs), DEFAULT_SETTINGS | (settings or {}))

    def grow(self, topic, partitions):
        logs = self.topic(topic).logs
        logs += [Log() for _ in range(len(logs), partitions)]

    def delete(self, topic):
        del self.topics[topic]
        for group in self._groups.values():
            group.offsets = {p: at for p, at in group.offsets.items() if p.topic != topic}

    def group(self, name):
        """Its `offsets` map `Partition` to `Offset`, and a test may set them."""
        if name not in self._groups:
            self._groups[name] = Group(self)
        return self._groups[name]

    def produce(
        self, topic, values, partition=0, timestamps=None, keys=None, headers=None, transaction=None
    ):
        """Store another program's records, whatever their size and time. Returns their offsets.

        `timestamps` are epoch milliseconds, or -1 for none.
        """
        log, nothing = self.log((topic, partition)), [None] * len(values)
        timestamps = timestamps or [self.now()] * len(values)
        rows = zip(timestamps, keys or nothing, values, headers or nothing, strict=True)
        return [log.append(*row, transaction) for row in rows]

    def transaction(self):
        """Another program's, open until its `commit` or `abort`."""
        return Transaction(self)

    def records(self, topic, partition=None):
        """What a `read_committed` reader finds in one partition, or in one after the other."""
        logs = self.topic(topic).logs if partition is None else [self.log((topic, partition))]
        return [record for log in logs for record in log.read(log.start)[0]]

    def now(self):
        return int(self.clock() * 1000)

    def topic(self, name):
        if name not in self.topics:
            raise Transient(f"Topic {name!r} does not exist.")
        return self.topics[name]

    def log(self, partition):
        topic, number = partition
        logs = self.topic(topic).logs
        if not 0 <= number < len(logs):
            raise Transient(f"Topic {topic!r} has no partition {number}.")
        return logs[number]


def _new_id():
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
