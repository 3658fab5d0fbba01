"""What the tests of the client interface share."""

import base64
import threading
import time
import uuid
from contextlib import ExitStack, closing
from functools import cached_property

from kafka import KafkaAdminClient, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.protocol.consumer import FetchRequest
from kafka.record import MemoryRecords

from streamnb.config import Config
from streamnb.kafka.client import NewTopic, Partition
from streamnb.kafka.connect import connect
from tests.kafka.memory import MemoryBroker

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

    def produce(self, partition, values, keys, headers, timestamps):
        """Someone else's records, in one batch."""
        producer = self.producer(linger_ms=1000)
        for value, key, extra, timestamp in zip(values, keys, headers, timestamps, strict=True):
            producer.send(partition.topic, value, key, extra, partition.number, timestamp)
        producer.flush()

    def transaction(self, transactional_id=None):
        """Someone else's, left open."""
        return _Transaction(self.producer(transactional_id=transactional_id or self.name()))

    def soon(self, action):
        """Act while the test's next call waits."""
        timer = threading.Timer(0.4, action)
        timer.start()
        self.callback(timer.join)

    def await_eviction(self, client):
        """`client` has the group's only member, and a short session."""
        wait_for(lambda: self.client.members() == 0)

    def cluster(self):
        """Its id, and how many brokers it has."""
        found = self.admin.describe_cluster()
        return found["cluster_id"], len(found["brokers"])

    def topic_id(self, topic):
        [found] = self.admin.describe_topics([topic])
        raw = uuid.UUID(str(found["topic_id"])).bytes
        return base64.urlsafe_b64encode(raw).decode().rstrip("=")

    def grow(self, topic, partitions):
        self.admin.create_partitions({topic: partitions})

    def delete(self, topic):
        self.admin.delete_topics([topic])
        wait_for(lambda: not self.client.describe([topic]))

    def reader(self, *partitions):
        reader = self.client.reader()
        reader.seek(dict.fromkeys(partitions, 0))
        return reader

    def polled(self, *partitions):
        """The `Records` of all that is committed."""
        ends = self.client.ends(partitions)
        found = []
        with closing(self.reader(*partitions)) as reader:
            for _ in until(lambda: all(reader.position(p) >= ends[p] for p in partitions)):
                found += reader.poll(0.02, 10_000)
        return found

    def read(self, *partitions):
        """All committed records, as (partition number, key, value, headers)."""
        found = []
        for got in self.polled(*partitions):
            for key, value, headers in zip(got.keys, got.values, got.headers, strict=True):
                found.append((got.partition.number, key, value, list(headers or ())))
        return sorted(found, key=lambda record: record[0])

    def timestamps(self, partition):
        return [timestamp for got in self.polled(partition) for timestamp in got.timestamps]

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


class _Transaction:
    def __init__(self, producer):
        self._producer = producer
        self.commit, self.abort = producer.commit_transaction, producer.abort_transaction
        producer.begin_transaction()

    def produce(self, topic, values):
        for value in values:
            self._producer.send(topic, value, partition=0).get(10)

    def add_offsets(self, group, offsets):
        places = {TopicPartition(*p): OffsetAndMetadata(*at, -1) for p, at in offsets.items()}
        self._producer.send_offsets_to_transaction(places, group)


class MemoryBench(Bench):
    """The same on a `MemoryBroker`."""

    def __init__(self):
        super().__init__(None, "memory")
        self.broker = MemoryBroker()

    def connect(self, properties=None):
        return self.broker.connect(Config(name=self.group, features={"text": "text"}))

    def produce(self, partition, values, keys, headers, timestamps):
        self.broker.produce(partition.topic, values, partition.number, timestamps, keys, headers)

    def transaction(self, transactional_id=None):
        transactor = self.connect().transactor(transactional_id or self.name(), LIMIT)
        transactor.begin()
        return transactor.transaction

    def soon(self, action):
        self.broker.while_waiting.append(action)

    def await_eviction(self, client):
        client.evict()

    def cluster(self):
        return self.broker.cluster_id, 1

    def topic_id(self, topic):
        return self.broker.topic(topic).id

    def grow(self, topic, partitions):
        self.broker.grow(topic, partitions)

    def delete(self, topic):
        self.broker.delete(topic)

    def assigned(self):
        return sum(map(len, self.broker.group(self.group).assignment.values()))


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
