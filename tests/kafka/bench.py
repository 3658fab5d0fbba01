"""What the tests of the client interface share."""

import time
import uuid
from contextlib import ExitStack, closing
from functools import cached_property

from kafka import KafkaAdminClient, KafkaProducer
from kafka.protocol.consumer import FetchRequest
from kafka.record import MemoryRecords

from streamnb.config import Config
from streamnb.kafka.client import NewTopic, Partition
from streamnb.kafka.connect import connect

QUICK = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 100}
LIMIT = 1 << 20


class Bench(ExitStack):
    """A group and topics of one test's own, and clients that are closed after it."""

    def __init__(self, address, library, properties=None):
        super().__init__()
        self.address, self.library = address, library
        self.properties = QUICK | (properties or {})
        self.group = self.name()
        self.clients = []

    def name(self):
        return f"test-{uuid.uuid4().hex[:12]}"

    def connect(self, properties=None):
        kafka = {
            "bootstrap_servers": self.address,
            "client": self.library,
            "properties": self.properties | (properties or {}),
        }
        config = Config(name=self.group, features={"text": "text"}, kafka=kafka)
        self.clients.append(self.enter_context(closing(connect(config))))
        return self.clients[-1]

    @cached_property
    def client(self):
        return self.connect()

    @cached_property
    def admin(self):
        return self.enter_context(KafkaAdminClient(bootstrap_servers=self.address))

    def topic(self, partitions=1, settings=None):
        """The partitions of a new topic."""
        name = self.name()
        self.client.create([NewTopic(name, partitions, 1, settings or {})])
        return [Partition(name, number) for number in range(partitions)]

    def producer(self, **options):
        """Someone else's producer, which can also abort a transaction or leave it open."""
        producer = KafkaProducer(bootstrap_servers=self.address, retry_backoff_ms=5, **options)
        self.callback(producer.close, 5)
        if "transactional_id" in options:
            producer.init_transactions()
        return producer

    def reader(self, *partitions):
        reader = self.client.reader()
        reader.seek(dict.fromkeys(partitions, 0))
        return reader

    def read(self, *partitions):
        """All committed records, as (partition number, key, value, headers)."""
        ends = self.client.ends(partitions)
        found = []
        with closing(self.reader(*partitions)) as reader:
            for _ in until(lambda: all(reader.position(p) >= ends[p] for p in partitions)):
                for got in reader.poll(0.02, 10_000):
                    for key, value, headers in zip(got.keys, got.values, got.headers, strict=True):
                        found.append((got.partition.number, key, value, list(headers or ())))
        return sorted(found, key=lambda record: record[0])

    def values(self, *partitions):
        return [value for _, _, value, _ in self.read(*partitions)]

    def has_empty_marker(self, partition):
        """Whether the log, as the broker stores it, holds a control batch without a record."""
        wanted = FetchRequest.FetchTopic.FetchPartition(partition=0, partition_max_bytes=LIMIT)
        topics = [FetchRequest.FetchTopic(topic=partition.topic, partitions=[wanted])]
        manager = self.admin._manager
        leader = self.admin.describe_topics([partition.topic])[0]["partitions"][0]["leader_id"]
        answer = manager.run(manager.send, FetchRequest(topics=topics, max_version=12), leader)
        batches = MemoryRecords(answer.responses[0].partitions[0].records)
        return any(batch.is_control_batch and not batch.records_count for batch in batches)

    def assigned(self):
        """How many partitions the group's members hold, as its coordinator has it."""
        members = self.admin.describe_groups([self.group])[self.group]["members"]
        shares = [member["member_assignment"] for member in members if member["member_assignment"]]
        return sum(len(t["partitions"]) for share in shares for t in share["assigned_partitions"])

    def member(self, *partitions, client=None):
        """The group's only member, reading from the start."""
        member = (client or self.client).member([partitions[0].topic])
        assert sorted(assignment(member)) == list(partitions)
        member.resume(dict.fromkeys(partitions, 0))
        return member


def until(condition, seconds=20):
    """Loop until the condition holds, and fail if it never does."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        yield


def wait_for(condition):
    for _ in until(condition):
        time.sleep(0.02)


def assignment(member):
    """Poll through the next rebalance."""
    for _ in until(lambda: False):
        member.poll(0.02, 100)
        if (assigned := member.rebalanced()) is not None:
            return assigned
    raise AssertionError


def take(consumer, count, timeout=0.02, limit=1000):
    """Poll until `count` values have come."""
    values = []
    for _ in until(lambda: len(values) >= count):
        polled = [value for records in consumer.poll(timeout, limit) for value in records.values]
        assert len(polled) <= limit
        values.extend(polled)
    return values


def numbered(count):
    return [b"%d" % n for n in range(count)]
