"""What every client's `Member` must do."""

import time

import pytest

from streamnb.kafka.client import OutOfRange, Partition
from tests.kafka.bench import assignment, numbered, take, until, wait_for


def test_reads_nothing_until_resumed_and_then_from_there(bench, client):
    [partition] = bench.topic()
    client.append(partition.topic, numbered(5))
    assert client.members() == 0
    member = client.member([partition.topic])
    assert assignment(member) == [partition]
    assert member.poll(0.1, 10) == []
    assert member.rebalanced() is None
    assert member.positions() == {}

    member.resume({partition: 2})
    assert member.positions() == {partition: 2}
    assert take(member, 3) == [b"2", b"3", b"4"]
    assert member.positions() == {partition: 5}
    assert client.members() == 1

    member.close()
    wait_for(lambda: client.members() == 0)
    assert client.committed([partition]) == {}


def test_the_epoch_of_what_was_read_outlasts_idle_polls_and_ends_with_the_log(bench, client):
    [partition] = bench.topic()
    member = bench.member(partition)
    assert member.epochs() == {}
    client.append(partition.topic, numbered(5))
    take(member, 5)
    assert member.poll(0.6, 10) == []
    assert member.epochs() == {partition: 0}
    assert client.epoch_ends({partition: 0}) == {partition: 5}


def test_checking_a_join_adds_no_member_and_starts_no_rebalance(bench, client):
    [partition] = bench.topic()
    client.check_join()
    assert client.members() == 0
    member = bench.member(partition)
    bench.connect().check_join()
    assert member.poll(0.3, 10) == []
    assert (member.rebalanced(), member.positions()) == (None, {partition: 0})


def test_joins_though_polls_are_short_and_far_apart(bench, client):
    [partition] = bench.topic()
    member = client.member([partition.topic])
    for _ in until(lambda: member.rebalanced() == [partition]):
        member.poll(0, 10)
        time.sleep(0.1)


def test_members_share_the_partitions_and_take_over(bench, client):
    partitions = bench.topic(2)
    for topic, number in partitions:
        client.append(topic, [b"%d" % number], partition=number)
    first = bench.member(*partitions)
    assert len(take(first, 2)) == 2
    leaver = bench.connect()
    second = leaver.member([partitions[0].topic])

    shares = {first: partitions, second: []}
    for _ in until(lambda: all(len(share) == 1 for share in shares.values())):
        for member in shares:
            assert member.poll(0.02, 10) == []
            if (share := member.rebalanced()) is not None:
                shares[member] = share
    assert sorted(shares[first] + shares[second]) == partitions
    for member, [partition] in shares.items():
        assert member.positions() == {}
        member.resume({partition: 0})
        assert take(member, 1) == [b"%d" % partition.number]

    leaver.close()
    assert sorted(assignment(first)) == partitions


def test_a_member_too_many_is_told_that_it_has_nothing(bench):
    [partition] = bench.topic()
    first = bench.member(partition)
    second = bench.connect().member([partition.topic])
    shares = {}
    for _ in until(lambda: len(shares) == 2):
        for member in (first, second):
            member.poll(0.02, 10)
            if (share := member.rebalanced()) is not None:
                shares[member] = share
                member.resume(dict.fromkeys(share, 0))
    assert sorted(shares.values()) == [[], [partition]]
    assert first.poll(0.02, 10) == second.poll(0.02, 10) == []


def test_a_new_partition_is_noticed_and_a_stale_resume_is_ignored(bench, client):
    [old] = bench.topic()
    client.append(old.topic, [b"old"])
    member = bench.connect({"metadata.max.age.ms": 200}).member([old.topic])
    assert assignment(member) == [old]
    bench.grow(old.topic, 2)
    new = Partition(old.topic, 1)
    for _ in until(lambda: bench.assigned() == 2):
        member.poll(0.05, 10)
    member.resume({old: 0})
    assert member.positions() == {}

    assert sorted(assignment(member)) == [old, new]
    bench.connect().append(old.topic, [b"new"], partition=1)
    member.resume({old: 1, new: 0})
    assert take(member, 1) == [b"new"]


def test_positions_pass_markers_and_aborted_records(bench):
    [partition] = bench.topic()
    member = bench.member(partition)
    other = bench.transaction()
    other.produce(partition.topic, [b"aborted"])
    other.abort()
    for _ in until(lambda: member.positions() == {partition: 2}):
        assert member.poll(0.02, 10) == []


def test_input_that_has_aged_out_is_never_skipped(bench, client):
    [partition] = bench.topic()
    client.append(partition.topic, numbered(5))
    client.delete_before(partition, 3)
    with pytest.raises(OutOfRange, match=partition.topic):
        take(bench.member(partition), 1)
