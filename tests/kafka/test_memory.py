"""What only the in-memory broker offers. The contract suite covers the rest."""

import pytest

from streamnb.config import Config
from streamnb.errors import Transient
from streamnb.kafka.client import Offset, Partition, Topic
from tests.kafka.bench import LIMIT, assignment, numbered, take
from tests.kafka.memory import Log, MemoryBroker, Record

CONFIG = Config(name="group", features={"text": "text"})
FIRST, SECOND = Partition("t", 0), Partition("t", 1)


def test_a_crash_aborts_the_transaction_and_hands_the_partitions_on():
    broker = MemoryBroker()
    broker.create("t", 2)
    doomed = broker.connect(CONFIG)
    first, second = doomed.member(["t"]), broker.connect(CONFIG).member(["t"])
    assert (assignment(first), assignment(second)) == ([FIRST], [SECOND])
    transactor = doomed.transactor("id", LIMIT)
    transactor.begin()
    transactor.send("t", [b"lost"], partition=0)
    broker.produce("t", [b"behind"])
    assert broker.records("t") == []

    doomed.crash()
    assert [(record.offset, record.value) for record in broker.records("t")] == [(1, b"behind")]
    assert assignment(second) == [FIRST, SECOND]
    with pytest.raises(Transient):
        transactor.commit({}, None)


def test_a_rebalance_waits_for_every_member_and_an_evicted_one_comes_back():
    broker = MemoryBroker()
    broker.create("t", 2)
    client = broker.connect(CONFIG)
    first = client.member(["t"])
    assert assignment(first) == [FIRST, SECOND]
    second = broker.connect(CONFIG).member(["t"])
    assert (second.poll(0, 1), second.rebalanced()) == ([], None)

    client.evict()
    assert assignment(second) == [FIRST, SECOND]
    first.poll(0, 1)
    assert (assignment(second), assignment(first)) == ([FIRST], [SECOND])


def test_a_dump_keeps_its_ids_and_offsets():
    broker = MemoryBroker(cluster_id="cluster")
    records = [Record(5, 1000, None, b"a"), Record(8, 2000, b"k", b"b")]
    broker.load("t", "id", [Log(records, start=4, end=10)])
    broker.group("group").offsets[FIRST] = Offset(6, "note")
    client = broker.connect(CONFIG)
    assert (client.cluster_id(), client.describe(["t"])) == ("cluster", {"t": Topic("id", 1)})
    assert (client.starts([FIRST]), client.committed([FIRST])) == ({FIRST: 4}, {FIRST: (6, "note")})
    reader = client.reader()
    reader.seek({FIRST: 6})
    assert [records.offsets for records in reader.poll(0, 10)] == [[8]]
    assert [reader.position(FIRST)] == client.append("t", [b"c"]) == [10]


def test_a_seed_fixes_how_partitions_interleave():
    def read(seed):
        broker = MemoryBroker(seed=seed)
        broker.create("t", 2)
        broker.produce("t", numbered(50))
        broker.produce("t", [b"other"] * 50, partition=1)
        reader = broker.connect(CONFIG).reader()
        reader.seek({FIRST: 0, SECOND: 0})
        return take(reader, 100, limit=10)

    assert read(1) == read(1) != read(2)
    assert [value for value in read(1) if value != b"other"] == numbered(50)
