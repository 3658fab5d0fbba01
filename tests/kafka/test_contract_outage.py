"""Without a broker, every call must still end. The tests' own timeout catches one that hangs."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from streamnb.errors import Transient
from streamnb.kafka.client import Offset
from tests.broker import free_port
from tests.kafka.bench import LIMIT, Bench
from tests.kafka.conftest import on_the_wire

pytestmark = [pytest.mark.kafka, pytest.mark.timeout(120)]

HASTY = {"request.timeout.ms": 1500, "transaction.timeout.ms": 2000}


def calls(bench):
    """Calls that need the broker, each on a client of its own that has just worked."""
    [partition] = bench.topic()
    ticket = bench.member(partition).ticket()
    offsets = {partition: Offset(1, "")}
    clients = [bench.connect(HASTY) for _ in range(7)]
    for client in clients:
        client.ends([partition])
    clients[3].append(partition.topic, [b"first"])
    writing, committing = (client.transactor(bench.name(), LIMIT) for client in clients[5:])
    writing.begin()
    writing.send(partition.topic, [b"lost"])
    committing.begin()
    return [
        lambda: clients[0].ends([partition]),
        lambda: clients[1].describe([partition.topic]),
        lambda: clients[2].committed([partition]),
        lambda: clients[3].append(partition.topic, [b"lost"]),
        lambda: clients[4].transactor(bench.name(), LIMIT),
        lambda: writing.commit({}, None),
        lambda: committing.commit(offsets, ticket),
        lambda: Bench(f"127.0.0.1:{free_port()}", bench.library, HASTY).client.cluster_id(),
    ]


@pytest.fixture(scope="module")
def cluster(new_cluster):
    with new_cluster(properties={"auto.create.topics.enable": "true"}) as cluster:
        yield cluster


@on_the_wire
def test_no_topic_is_created_by_asking_for_it(cluster, library):
    with Bench(cluster.bootstrap, library, HASTY) as bench:
        name = bench.name()
        assert bench.client.describe([name]) == {}
        member = bench.connect().member([name])
        with suppress(Transient):
            member.poll(0.1, 1)
        with pytest.raises(Transient):
            bench.connect().append(name, [b"lost"])
        assert bench.client.describe([name]) == {}


@pytest.mark.parametrize("library", ["kafka-python"], ids=["kafka_python"])
def test_a_commit_rides_out_a_restart_of_its_coordinator(cluster, library):
    cluster.start()
    patient = {"request.timeout.ms": 60_000, "transaction.timeout.ms": 60_000}
    with Bench(cluster.bootstrap, library, patient) as bench, ThreadPoolExecutor(1) as pool:
        [partition] = bench.topic()
        transactor = bench.client.transactor(bench.name(), LIMIT)
        transactor.begin()
        transactor.send(partition.topic, [b"once"])
        cluster.kill()
        pool.submit(cluster.start)
        transactor.commit({}, None)
        assert bench.values(partition) == [b"once"]


@on_the_wire
@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_calls_raise_transient_and_close_returns(cluster, library, fate):
    cluster.start()
    try:
        with Bench(cluster.bootstrap, library) as bench, ThreadPoolExecutor(8) as pool:
            doomed = calls(bench)
            reader = bench.reader(*bench.topic())
            cluster.signal(fate)
            results = [pool.submit(call) for call in doomed]
            with suppress(Transient):
                assert reader.poll(0.1, 1) == []
            errors = [result.exception() for result in results]
            assert all(isinstance(error, Transient) for error in errors), errors
            list(pool.map(lambda client: client.close(), bench.clients))
    finally:
        cluster.signal(signal.SIGCONT)
