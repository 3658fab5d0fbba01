"""One step takes a bounded share of what waits, and the next goes on from there."""

import shutil
from itertools import pairwise

import pytest

from streamnb.service import backlog, worker
from streamnb.service.log import replica
from tests.service.common import FEATURES, PROBE, WINDOW, assert_taught, examples, split

TRUTH = examples(200)


@pytest.fixture
def small_portions(monkeypatch):
    """Of ten small records."""
    monkeypatch.setattr(backlog, "_PORTION_BYTES", 10 * backlog._LEAST_COST)


@pytest.fixture
def no_time(monkeypatch, small_portions):
    monkeypatch.setattr(worker, "_WORK_SECONDS", 0)


def steps_until(service, examples):
    seen = [service.model().examples]
    while seen[-1] < examples:
        assert len(seen) < 500
        service.worker().step()
        seen.append(service.model().examples)
    return seen


def test_a_step_out_of_time_commits_only_what_it_has_done(group_of, no_time):
    service = group_of(FEATURES)
    service.take_over()
    service.send(TRUTH)
    assert steps_until(service, 30) == [0, 10, 20, 30]
    service.take_over()
    service.drain([PROBE])
    assert_taught(service.predictions()[0], TRUTH)


def test_a_rebalance_drops_what_waits(group_of, no_time):
    service = group_of(FEATURES)
    service.take_over()
    service.send(TRUTH)
    service.worker().step()
    service.worker()._connection.client.evict()
    service.drain([PROBE])
    assert_taught(service.predictions()[0], TRUTH)


def test_large_records_make_small_portions(group_of, no_time):
    service = group_of(FEATURES)
    service.take_over()
    service.send([event | {"padding": "x" * 10_240} for event in TRUTH[:3]])
    assert steps_until(service, 3) == [0, 1, 2, 3]


def test_a_step_ends_when_its_output_is_large(group_of, small_portions, monkeypatch):
    monkeypatch.setattr(worker, "_OUTPUT_BYTES", 1000)
    service = group_of(FEATURES)
    service.take_over()
    service.send([PROBE] * 100)
    service.worker().step()
    assert len(service.predictions()) == 10


def test_an_index_is_rebuilt_and_queued_labels_are_joined_by_portions(group_of, tmp_path, no_time):
    service = group_of(FEATURES, labels=WINDOW)
    events, labels = split(TRUTH)
    service.drain(events)
    service.crash()
    shutil.rmtree(tmp_path / "a" / "join")
    service.send(labels)
    service.take_over()
    seen = steps_until(service, len(TRUTH))
    assert max(after - before for before, after in pairwise(seen)) <= 20
    service.drain([PROBE])
    assert_taught(service.predictions()[-1], TRUTH)


def test_a_follower_out_of_time_knows_where_it_stands(group_of, no_time, monkeypatch):
    monkeypatch.setattr(replica, "_LONGEST_FOLLOW", 0)
    service = group_of(FEATURES)
    service.drain(TRUTH)
    follower = replica.Replica(service.worker()._connection, None)
    for _ in range(4):  # the settings, and three lessons
        follower.follow()
    assert (follower.behind, follower.models.only.examples) == (True, 30)
    for each in follower, replica.Replica(service.worker()._connection, follower.snapshot()):
        each.catch_up()
        assert (each.behind, each.models.only.examples) == (False, len(TRUTH))


def test_a_long_rebalance_is_logged(group_of, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(worker, "_REPORT_REBALANCE_EVERY", 0)
    service = group_of(FEATURES)
    service.broker.connect(service.config).member([service.input]).poll(0, 1)  # and never again
    service.take_over()
    assert "The group has been rebalancing for" in caplog.text
