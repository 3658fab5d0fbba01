"""Guards that only the kafka-python client needs. The contract suite provokes the others."""

import logging
import socket
import threading

import pytest
from kafka.errors import KafkaConnectionError
from kafka.net.transport import KafkaTCPTransport

from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import Offset
from streamnb.kafka.kafka_python.bootstrap import _data_before_hang_up
from tests.kafka.bench import LIMIT, numbered, take, until, wait_for

pytestmark = pytest.mark.kafka


@pytest.fixture
def library():
    return "kafka-python"


def test_a_header_name_that_is_not_utf8_stops_nothing(bench, client):
    class Latin1(str):
        def encode(self, _):
            return super().encode("latin-1")

    [partition] = bench.topic()
    transactor = client.transactor(bench.name(), LIMIT)
    transactor.begin()
    transactor.send(partition.topic, [b"a", b"b"], headers=[[(Latin1("café"), b"\xe9")], None])
    transactor.commit({}, None)
    assert bench.read(partition) == [(0, None, b"a", [("caf\ufffd", b"\xe9")]), (0, None, b"b", [])]


def test_idle_partitions_are_not_fetched_while_records_wait(bench, client):
    busy, idle = bench.topic(2)
    client.append(busy.topic, numbered(10), partition=0)
    reader = bench.reader(busy, idle)
    assert take(reader, 2, limit=1) == [b"0", b"1"]
    assert not reader._consumer.library._fetcher.in_flight_fetches()


def test_a_transactor_is_spent_after_an_error(bench, client):
    [partition] = bench.topic()
    transactor = client.transactor(bench.name(), LIMIT)
    transactor.begin()
    transactor.send(partition.topic, [b"unfenced"])
    with pytest.raises(Transient, match="not a member"):
        transactor.commit({partition: Offset(1, "")}, None)
    with pytest.raises(Transient, match="not a member"):
        transactor.commit({}, None)

    client.close()
    other = bench.connect()
    wait_for(lambda: other.ends([partition], stable=True) == {partition: 2})
    bench.client = other
    assert bench.values(partition) == []


def test_a_reader_of_a_deleted_topic_gives_up_for_good(bench):
    [partition] = bench.topic()
    reader = bench.connect({"request.timeout.ms": 700}).reader()
    reader.seek({partition: 0})
    bench.admin.delete_topics([partition.topic])
    with pytest.raises(Transient, match=partition.topic):
        for _ in until(lambda: False):
            reader.poll(0.1, 1)
    with pytest.raises(Transient):
        reader.seek({})


@pytest.mark.parametrize("name", ["session.timeout.ms", "transaction.timeout.ms"])
def test_a_timeout_that_the_broker_refuses_is_fatal(bench, name):
    [partition] = bench.topic()
    client = bench.connect({name: 80_000_000})
    with pytest.raises(Fatal, match=name):
        client.transactor(bench.name(), LIMIT)
        bench.member(partition, client=client)


def test_logs_nothing_and_leaves_no_thread(bench, caplog):
    caplog.set_level(logging.DEBUG)
    before = set(threading.enumerate())
    [partition] = bench.topic()
    bench.client.append(partition.topic, [b"private"])
    bench.client.transactor(bench.name(), LIMIT)
    assert take(bench.member(partition), 1) == take(bench.reader(partition), 1) == [b"private"]
    bench.client.close()
    wait_for(lambda: set(threading.enumerate()) <= before)
    assert caplog.records == []


def test_an_answer_is_delivered_before_the_hang_up_that_came_with_it():
    ours, brokers = socket.socketpair()
    with ours, brokers:
        ours.setblocking(False)
        brokers.sendall(b"wrong password")
        brokers.close()
        receive = KafkaTCPTransport(None, ours)._sock_recv
        assert _data_before_hang_up(receive) == (b"wrong password", None)
        assert isinstance(_data_before_hang_up(receive)[1], KafkaConnectionError)
