"""What is particular to librdkafka, and that a service can switch to it and back."""

import pytest

from streamnb.errors import Fatal
from streamnb.kafka.client import Offset
from tests.kafka.bench import LIMIT, Bench, numbered, take, until

pytest.importorskip("confluent_kafka")
pytestmark = pytest.mark.kafka


@pytest.fixture
def library():
    return "librdkafka"


@pytest.fixture
def clients(kafka, bench):
    """One of each library, for the same group."""
    with Bench(kafka, "kafka-python") as other:
        other.group = bench.group
        yield {"librdkafka": bench.client, "kafka-python": other.client}


def test_both_libraries_put_a_key_in_the_same_partition(bench, clients):
    partitions = bench.topic(7)
    topic, keys = partitions[0].topic, [b"", *numbered(50)]
    for client in clients.values():
        client.append(topic, keys, keys)
    places = [(number, key) for number, key, _, _ in bench.read(*partitions)]
    assert (len(places), len(set(places))) == (2 * len(keys), len(keys))


@pytest.mark.parametrize("leader", ["librdkafka", "kafka-python"])
def test_members_on_both_libraries_share_a_group(bench, clients, leader):
    partitions = bench.topic(4)
    first = bench.member(*partitions, client=clients.pop(leader))
    second = clients.popitem()[1].member([partitions[0].topic])
    shares = {}
    for _ in until(lambda: [len(share) for share in shares.values()] == [2, 2]):
        for member in (first, second):
            member.poll(0.02, 10)
            if (share := member.rebalanced()) is not None:
                shares[member] = share
    assert sorted(shares[first] + shares[second]) == partitions


@pytest.mark.parametrize("writer", ["librdkafka", "kafka-python"])
def test_offsets_and_notes_survive_a_switch(bench, clients, writer):
    partitions = bench.topic(8)
    offsets = {p: Offset(1, "n" * (4 * p.number)) for p in partitions}
    ticket = bench.member(*partitions, client=clients[writer]).ticket()
    transactor = clients[writer].transactor(bench.name(), LIMIT)
    transactor.begin()
    transactor.commit(offsets, ticket)
    for client in clients.values():
        assert client.committed(partitions) == offsets


def test_a_header_name_that_is_not_utf8_costs_only_that_records_headers(bench):
    class Undecodable(str):
        def encode(self, *_):
            return b"\xff"

    [partition] = bench.topic()
    producer = bench.producer()
    for name in ("a", Undecodable("b"), "c"):
        producer.send(partition.topic, name[:].upper().encode(), headers=[(name, b"v")]).get(10)
    assert bench.read(partition) == [
        (0, None, b"A", [("a", b"v")]),
        (0, None, b"B", []),
        (0, None, b"C", [("c", b"v")]),
    ]


def test_a_transaction_may_pass_the_librarys_default_queue(bench, client):
    [partition] = bench.topic()
    values = numbered(120_000)
    transactor = client.transactor(bench.name(), LIMIT)
    transactor.begin()
    transactor.send(partition.topic, values)
    transactor.commit({}, None)
    assert take(bench.reader(partition), len(values), limit=20_000) == values


def test_closing_aborts_an_open_transaction(bench, client):
    [partition] = bench.topic()
    other = bench.connect({"transaction.timeout.ms": 60_000})
    transactor = other.transactor(bench.name(), LIMIT)
    transactor.begin()
    transactor.send(partition.topic, [b"open"])
    for _ in until(lambda: client.ends([partition])[partition] == 1):
        pass
    other.close()
    client.append(partition.topic, [b"after"])
    assert bench.values(partition) == [b"after"]


def test_a_property_that_the_library_refuses_is_fatal(bench):
    client = bench.connect({"max.poll.interval.ms": 1000, "session.timeout.ms": 6000})
    with pytest.raises(Fatal, match=r"max\.poll\.interval\.ms"):
        client.member([bench.name()])
