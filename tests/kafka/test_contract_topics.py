"""What every client must do with topics, offsets and plain writes."""

import time
from functools import partial

import pytest

from streamnb.errors import Fatal
from streamnb.kafka.admin import requester
from streamnb.kafka.client import NewTopic, Partition
from tests.kafka.bench import numbered
from tests.kafka.conftest import on_the_wire


def test_describes_the_cluster(bench, client):
    assert (client.cluster_id(), client.brokers()) == bench.cluster()


def test_a_created_topic_is_usable_at_once_and_an_existing_one_is_left(bench, client):
    name, missing = bench.name(), bench.name()
    client.create([NewTopic(name, 3, 1, {"max.message.bytes": "5000"})])
    assert client.ends([Partition(name, 2)]) == {Partition(name, 2): 0}
    client.create([NewTopic(name, 5, 1, {"max.message.bytes": "9000"})])

    found = client.describe([name, missing])
    assert list(found) == [name]
    assert found[name].partitions == 3
    assert client.settings(name)["max.message.bytes"] == "5000"
    assert client.settings(name)["cleanup.policy"] == "delete"


def test_a_recreated_topic_has_a_new_id_spelled_as_kafka_does(bench, client):
    [(name, _)] = bench.topic()
    first = client.describe([name])[name].id
    assert first == bench.topic_id(name)

    bench.delete(name)
    client.create([NewTopic(name, 1, 1)])
    assert client.describe([name])[name].id != first


def test_replicas_follow_the_cluster_and_optional_settings_are_taken(bench, client):
    name = bench.name()
    client.create([NewTopic(name, 1, None, optional={"max.message.bytes": "5000"})])
    assert client.describe([name])[name].replicas == min(client.brokers(), 3)
    assert client.settings(name)["max.message.bytes"] == "5000"


@on_the_wire
def test_a_broker_without_topic_ids_is_refused_before_anything_is_made(bench, client, monkeypatch):
    name = bench.name()
    with monkeypatch.context() as patch:
        as_before_2_8 = partial(requester.MetadataRequest, max_version=9)
        as_before_2_8.MetadataRequestTopic = requester.MetadataRequest.MetadataRequestTopic
        patch.setattr(requester, "MetadataRequest", as_before_2_8)
        with pytest.raises(Fatal, match=r"no topic ids.*Kafka 2\.8 or later"):
            client.create([NewTopic(name, 1, 1)])
    assert bench.connect().describe([name]) == {}


def test_a_topic_that_cannot_be_created_is_fatal(bench, client):
    name = bench.name()
    with pytest.raises(Fatal, match=name):
        client.create([NewTopic(name, 1, 99)])


def test_append_returns_offsets_and_deleting_moves_the_start(bench, client):
    first, second = bench.topic(2)
    assert client.append(first.topic, numbered(3), partition=1) == [0, 1, 2]
    assert client.append(first.topic, [b"x", None], [b"k", b"k"], partition=1) == [3, 4]
    assert client.append(first.topic, []) == []
    client.delete_before(second, 2)
    assert client.starts([first, second]) == {first: 0, second: 2}
    assert client.ends([first, second]) == {first: 0, second: 5}


def test_append_stamps_records_as_asked_or_with_the_present(bench, client):
    [partition] = bench.topic(settings={"retention.ms": "-1"})
    now = int(time.time() * 1000)
    stamps = [now - 10**10, 1, now + 60_000]
    client.append(partition.topic, numbered(3), timestamps=stamps)
    client.append(partition.topic, [b"unstamped"])
    found = bench.timestamps(partition)
    assert found[:3] == stamps
    assert now <= found[3] <= time.time() * 1000


def test_append_of_a_time_that_the_topic_refuses_is_fatal(bench, client):
    [partition] = bench.topic(settings={"message.timestamp.after.max.ms": "3600000"})
    tomorrow = int(time.time() + 86_400) * 1000
    with pytest.raises(Fatal, match=rf"{partition.topic}.*message\.timestamp"):
        client.append(partition.topic, [b"early"], timestamps=[tomorrow])


def test_append_fits_its_batches_to_the_topic(bench, client):
    [partition] = bench.topic(settings={"max.message.bytes": "20000"})
    values = [b"%5000d" % n for n in range(20)]
    assert client.append(partition.topic, values) == list(range(20))
    assert bench.values(partition) == values


def test_append_of_a_record_that_the_topic_refuses_is_fatal(bench, client):
    [partition] = bench.topic(settings={"max.message.bytes": "1000"})
    with pytest.raises(Fatal, match=partition.topic):
        client.append(partition.topic, [bytes(range(256)) * 20])


def test_keys_pick_partitions_as_in_the_java_client(bench, client):
    # Hashes from the tests of Kafka's own murmur2.
    hashes = {b"21": -973932308, b"foobar": -790332482, b"abc": 479470107}
    expected = {key: (value & 0x7FFFFFFF) % 7 for key, value in hashes.items()}
    partitions = bench.topic(7)
    topic, keys = partitions[0].topic, list(hashes)
    client.append(topic, keys, keys)
    transactor = client.transactor(bench.name(), 100_000)
    transactor.begin()
    transactor.send(topic, keys, keys)
    transactor.commit({}, None)
    found = sorted((key, number) for number, key, _, _ in bench.read(*partitions))
    assert found == sorted([*expected.items()] * 2)


def test_records_without_keys_share_a_partition_that_changes(bench, client):
    partitions = bench.topic(3)
    for call in range(12):
        client.append(partitions[0].topic, [b"%d" % call] * 5)
    places = {(value, number) for number, _, value, _ in bench.read(*partitions)}
    assert len(places) == 12
    assert len({number for _, number in places}) > 1


def test_the_stable_end_stops_at_an_open_transaction(bench, client):
    [partition] = bench.topic()
    client.append(partition.topic, [b"plain"])
    bench.transaction().produce(partition.topic, [b"open"])
    assert client.ends([partition]) == {partition: 2}
    assert client.ends([partition], stable=True) == {partition: 1}
