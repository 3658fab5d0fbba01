"""`kafka.start = "latest"`, on the in-memory broker."""

import pytest

from streamnb.service.log import rollback
from streamnb.state.store import Store
from tests.support import Stream

FEATURES = {"body": "text"}
LATEST = {"partitions": 2, "start": "latest"}


def send(group, id, **parts):
    for partition in 0, 1:
        group.send([{"id": id, "body": "word"}], partition=partition, **parts)


def predicted(group):
    group.settle()
    return sorted(prediction["id"] for prediction in group.predictions())


@pytest.mark.parametrize("labels", [{}, {"window": "1h"}])
def test_neither_a_crash_nor_a_second_worker_skips_more(group_of, labels):
    group = group_of(FEATURES, kafka=LATEST, labels=labels)
    send(group, "history")
    group.start("a")
    group.crash("a", lose_disk=True)  # before it has read or committed anything
    send(group, "new")
    group.start("b")
    group.start("a")
    assert predicted(group) == ["new"] * 2


def test_of_two_workers_that_start_at_once_the_first_record_holds(group_of, monkeypatch):
    group = group_of(FEATURES, kafka=LATEST)
    kind = type(group.connect().client)
    committed = kind.committed

    def overtaken(client, partitions):
        if group.broker.records("test-model"):  # the worker has recovered, and found no start
            monkeypatch.setattr(kind, "committed", committed)
            group.start("b")
            send(group, "new")
        return committed(client, partitions)

    send(group, "history")
    monkeypatch.setattr(kind, "committed", overtaken)
    group.start("a")
    assert [record.key for record in group.broker.records("test-model")].count(b"start") == 2
    assert predicted(group) == ["new"] * 2


def test_a_group_that_has_run_skips_nothing_even_once_its_offsets_expire(group_of):
    group = group_of(FEATURES, 2)
    group.start()
    group.settle()
    group.crash(lose_disk=True)
    group.broker.group("test").offsets.clear()
    send(group, "meanwhile")
    group.sections["kafka"] = LATEST
    group.start()
    assert predicted(group) == ["meanwhile"] * 2


def test_an_open_transaction_and_a_later_partition_are_read_whole(group_of):
    group = group_of(FEATURES, kafka=LATEST)
    transaction = group.broker.transaction()
    send(group, "open", transaction=transaction)
    group.start()
    transaction.commit()
    group.crash()
    group.broker.grow(group.input, 3)
    group.send([{"id": "third", "body": "word"}], partition=2)
    group.start()
    assert predicted(group) == ["open", "open", "third"]


@pytest.mark.parametrize("restored", [False, True])
def test_a_trained_model_starts_at_the_end_too(group_of, tmp_path, restored):
    group, stream = group_of(FEATURES, kafka=LATEST), Stream(FEATURES)
    stream.feed([{"body": "word", "label": "a"}])
    if restored:
        rollback.restore(group.connect(), stream.snapshot())
    else:
        (tmp_path / "a").mkdir()
        Store(tmp_path / "a").save(stream.snapshot())
    send(group, "history")
    group.start()
    send(group, "new")
    assert predicted(group) == ["new"] * 2
    assert group.model().examples == 1
