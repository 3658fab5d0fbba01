"""What every client's `Reader` must do."""

import random
import time

import pytest

from streamnb.kafka.client import POLL_BYTES, OutOfRange
from tests.kafka.bench import numbered, take, until
from tests.kafka.conftest import on_the_wire


def test_records_come_with_all_their_parts(bench):
    [partition] = bench.topic()
    now = int(time.time() * 1000)
    headers = [[("a", b"1"), ("a", b"")], None, None]
    bench.produce(partition, [b"v", None, b""], [b"k", b"", None], headers, [now, now + 1, now - 1])
    reader, polled = bench.reader(partition), []
    for _ in until(lambda: reader.position(partition) == 3):
        polled += reader.poll(5, 10)

    def column(name):
        return [item for records in polled for item in getattr(records, name)]

    assert {records.partition for records in polled} == {partition}
    assert column("offsets") == [0, 1, 2]
    assert column("timestamps") == [now, now + 1, now - 1]
    assert column("keys") == [b"k", b"", None]
    assert column("values") == [b"v", None, b""]
    assert [list(h or ()) for h in column("headers")] == [[("a", b"1"), ("a", b"")], [], []]


def test_polls_that_never_wait_make_progress_and_keep_to_the_limit(bench, client):
    [partition] = bench.topic()
    client.append(partition.topic, numbered(100))
    reader, seen = bench.reader(partition), []
    assert reader.position(partition) == 0
    for _ in until(lambda: len(seen) == 100):
        polled = [value for records in reader.poll(0, 7) for value in records.values]
        seen.extend(polled)
        assert len(polled) <= 7
        assert reader.position(partition) == len(seen)
        time.sleep(0.002)
    assert seen == numbered(100)


def test_polls_that_span_fetches_keep_to_the_order_and_the_limit(bench, client):
    [partition] = bench.topic()
    reader, values = bench.reader(partition), numbered(100)
    for start in range(0, 100, 10):
        client.append(partition.topic, values[start : start + 5])  # answers the waiting fetch
        client.append(partition.topic, values[start + 5 : start + 10])
        seen = []
        while len(seen) < 10:
            polled = [value for records in reader.poll(30, 7) for value in records.values]
            seen += polled
            assert 0 < len(polled) <= 7
            assert reader.position(partition) == start + len(seen)
        assert seen == values[start : start + 10]


def test_a_poll_is_bounded_by_what_its_records_unpack_to(bench, client):
    [partition] = bench.topic(settings={"compression.type": "zstd"})
    value, sizes = bytes(POLL_BYTES // 32), []
    client.append(partition.topic, [value] * 150)
    reader = bench.reader(partition)
    for _ in until(lambda: reader.position(partition) == 150):
        sizes.append(sum(len(records.values) for records in reader.poll(0.1, 1000)))
    assert sum(sizes) == 150
    assert max(sizes) * len(value) <= 2 * POLL_BYTES


def test_appended_records_are_not_batched_past_the_topics_limit(bench, client):
    [partition] = bench.topic(settings={"max.message.bytes": "8000"})
    values = [bytes([n]) * 6976 for n in range(10)]
    assert client.append(partition.topic, values, record_limit=8000) == list(range(10))
    assert bench.values(partition) == values


def test_seek_replaces_the_partitions_and_drops_what_was_fetched(bench, client):
    first, second = bench.topic(2)
    client.append(first.topic, numbered(10), partition=0)
    client.append(first.topic, [b"a", b"b"], partition=1)
    reader = bench.reader(first)
    assert take(reader, 1, limit=1) == [b"0"]
    reader.seek({first: 8})
    assert take(reader, 2) == [b"8", b"9"]
    client.append(first.topic, [b"unwanted"], partition=0)
    reader.seek({second: 1})
    assert reader.position(second) == 1
    assert take(reader, 1) == [b"b"]
    assert reader.poll(0.05, 10) == []


def test_the_position_passes_markers_and_aborted_records_at_the_end(bench):
    [partition] = bench.topic()
    for value in (b"aborted", b"kept", b"aborted"):
        other = bench.transaction()
        other.produce(partition.topic, [value])
        other.commit() if value == b"kept" else other.abort()
    reader, seen = bench.reader(partition), []
    for _ in until(lambda: reader.position(partition) == 6):
        seen += [(r.offsets, r.values) for r in reader.poll(0.02, 10)]
    assert seen == [([2], [b"kept"])]


def test_records_behind_an_open_transaction_wait_for_its_end(bench, client):
    [partition] = bench.topic()
    client.append(partition.topic, [b"before"])
    other = bench.transaction()
    other.produce(partition.topic, [b"held"])
    client.append(partition.topic, [b"behind"])
    reader = bench.reader(partition)
    assert take(reader, 1) == [b"before"]
    assert reader.poll(0.05, 10) == []
    assert reader.position(partition) == 1
    other.commit()
    assert take(reader, 2) == [b"held", b"behind"]


@pytest.mark.parametrize("offset", [1, 99], ids=["deleted", "beyond the end"])
def test_a_position_out_of_range_is_never_reset(bench, client, offset):
    [partition] = bench.topic()
    client.append(partition.topic, numbered(5))
    client.delete_before(partition, 3)
    reader = client.reader()
    with pytest.raises(OutOfRange, match=partition.topic):
        reader.seek({partition: offset})
        take(reader, 1)


@on_the_wire
def test_all_four_codecs_are_read(bench, client):
    values = [b"compressible " * 50 + b"%d" % n for n in range(20)]
    codecs = ("gzip", "snappy", "lz4", "zstd")
    partitions = [bench.topic(settings={"compression.type": codec})[0] for codec in codecs]
    for partition in partitions:
        client.append(partition.topic, values)
    assert sorted(bench.values(*partitions)) == sorted(values * 4)


def test_a_record_of_16_mib_is_written_and_read(bench, client):
    [partition] = bench.topic(settings={"max.message.bytes": str((16 << 20) + 100)})
    values = [b"before", random.Random(0).randbytes(16 << 20), b"after"]
    transactor = client.transactor(bench.name(), 100_000)
    transactor.begin()
    transactor.send(partition.topic, values)
    transactor.commit({}, None)
    assert [hash(value) for value in bench.values(partition)] == [hash(v) for v in values]


@on_the_wire
def test_steps_over_the_empty_marker_that_compaction_leaves(bench, client):
    quick = {"segment.ms": "50", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"}
    [partition] = bench.topic(settings={"cleanup.policy": "compact"} | quick)
    name = bench.name()
    other = bench.producer(transactional_id=name)
    other.begin_transaction()
    other.send(partition.topic, b"old", b"key").get(10)
    client.transactor(name, 1000)  # The marker is now the only trace of the producer's new epoch.
    for _ in until(lambda: bench.has_empty_marker(partition), seconds=30):
        client.append(partition.topic, [b"new"], [b"key"])
        time.sleep(0.1)
    assert set(bench.values(partition)) == {b"new"}
