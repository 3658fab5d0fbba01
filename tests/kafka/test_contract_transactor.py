"""What every client's `Transactor` must do."""

import random

import pytest

from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import Offset
from tests.kafka.bench import LIMIT, assignment, numbered, take, wait_for


def transact(transactor, topic, values, offsets=None, ticket=None, **parts):
    transactor.begin()
    transactor.send(topic, values, **parts)
    transactor.commit(offsets or {}, ticket)


def test_records_and_offsets_are_committed_together(bench, client):
    (source, unused), [sink] = bench.topic(2), bench.topic()
    client.append(source.topic, numbered(6), partition=0)
    member = bench.member(source, unused)
    transactor = client.transactor(bench.name(), LIMIT)
    for done in range(1, 7):
        values = take(member, 1, limit=1)
        offsets = {source: Offset(member.positions()[source], f"nöte {done}")}
        transact(transactor, sink.topic, values, offsets, member.ticket())
        assert client.committed([source, unused]) == {source: Offset(done, f"nöte {done}")}
    assert bench.values(sink) == numbered(6)

    transact(transactor, sink.topic, [], {unused: Offset(0, "")}, member.ticket())
    assert client.committed([unused]) == {unused: Offset(0, "")}


def test_takes_any_record_that_a_consumer_can_deliver(bench, client):
    [sink] = bench.topic()
    records = [
        (0, None, None, []),
        (0, b"", b"", [("null", None), ("empty", b""), ("ü", b"\xff")]),
        (0, b"key", None, [("", b"nameless")]),
    ]
    _, keys, values, headers = zip(*records, strict=True)
    transactor = client.transactor(bench.name(), LIMIT)
    transact(transactor, sink.topic, values, keys=keys, headers=[h or None for h in headers])
    assert bench.read(sink) == records


def test_batches_keep_to_the_record_limit_and_to_their_order(bench, client):
    [sink] = bench.topic(settings={"max.message.bytes": "2000"})
    sizes = [300] * 40 + [1900] + [300] * 5
    values = [random.Random(seed).randbytes(size) for seed, size in enumerate(sizes)]
    transactor = client.transactor(bench.name(), 2000)
    transactor.begin()
    transactor.send(sink.topic, values[:20])
    transactor.send(sink.topic, values[20:], partition=0)
    transactor.commit({}, None)
    assert bench.values(sink) == values


def test_a_refused_record_is_fatal_and_commits_nothing(bench):
    [source], [sink] = bench.topic(), bench.topic(settings={"max.message.bytes": "2000"})
    failing, name = bench.connect(), bench.name()
    ticket = bench.member(source, client=failing).ticket()
    transactor = failing.transactor(name, 2000)
    values = [b"small", b"private" + random.Random(0).randbytes(5000)]
    with pytest.raises(Fatal, match=sink.topic) as error:
        transact(transactor, sink.topic, values, {source: Offset(1, "")}, ticket)
    assert "private" not in str(error.value)
    failing.close()

    transact(bench.client.transactor(name, 2000), sink.topic, [b"next"])
    assert bench.values(sink) == [b"next"]
    assert bench.client.committed([source]) == {}


def test_a_successor_fences_the_transactor_and_ends_its_transaction(bench, client):
    [sink], name = bench.topic(), bench.name()
    bench.transaction(name).produce(sink.topic, [b"left open"])
    zombie = bench.connect().transactor(name, LIMIT)
    wait_for(lambda: client.ends([sink], stable=True)[sink] >= 2)

    successor = client.transactor(name, LIMIT)
    with pytest.raises(Transient):
        transact(zombie, sink.topic, [b"zombie"])
    transact(successor, sink.topic, [b"successor"])
    assert bench.values(sink) == [b"successor"]


def test_an_evicted_member_cannot_commit(bench, client):
    [source], [sink], name = bench.topic(), bench.topic(), bench.name()
    stalled = bench.connect({"session.timeout.ms": 1000, "max.poll.interval.ms": 1000})
    transactor = stalled.transactor(name, LIMIT)
    zombie = bench.member(source, client=stalled)
    bench.await_eviction(stalled)

    with pytest.raises(Transient):
        transact(transactor, sink.topic, [b"zombie"], {source: Offset(1, "")}, zombie.ticket())
    stalled.close()
    client.transactor(name, LIMIT)
    assert bench.values(sink) == []
    assert client.committed([source]) == {}


def test_a_ticket_from_before_a_rebalance_is_refused(bench):
    [source], [sink] = bench.topic(), bench.topic()
    client = bench.connect({"metadata.max.age.ms": 200})
    member = bench.member(source, client=client)
    ticket = member.ticket()
    bench.grow(source.topic, 2)
    assert len(assignment(member)) == 2
    transactor = client.transactor(bench.name(), LIMIT)
    with pytest.raises(Transient):
        transact(transactor, sink.topic, [b"stale"], {source: Offset(1, "")}, ticket)


def test_committed_waits_for_an_open_transaction(bench, client):
    [source] = bench.topic()
    other = bench.transaction()
    other.add_offsets(bench.group, {source: Offset(7, "late")})
    bench.soon(other.commit)
    assert client.committed([source]) == {source: Offset(7, "late")}


def test_a_send_to_a_deleted_topic_is_transient(bench, client):
    [sink] = bench.topic()
    hasty = bench.connect({"request.timeout.ms": 1000, "transaction.timeout.ms": 2000})
    transactor = hasty.transactor(bench.name(), LIMIT)
    transact(transactor, sink.topic, [b"first"])
    bench.delete(sink.topic)
    with pytest.raises(Transient):
        transact(transactor, sink.topic, [b"second"])
