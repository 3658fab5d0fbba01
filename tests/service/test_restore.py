"""Seeding a service from files, and taking a running group back to a snapshot."""

import os
import shutil
import signal

import pytest

from streamnb.model.quality import Quality
from streamnb.service.log import checkpoints, rollback
from tests.service.common import (
    FEATURES,
    OFTEN,
    RDKAFKA,
    WINDOW,
    assert_taught,
    await_examples,
    await_shares,
    examples,
    newest_snapshot,
    probe,
    refusal,
    run,
    split,
    succeeds,
)
from tests.support import Stream

pytestmark = pytest.mark.kafka


def kept_snapshot(service):
    """A copy of the newest, safe from pruning."""
    return shutil.copy(newest_snapshot(service), service.folder)


def freeze_before_the_reset():
    """Runs in the command's process. A large snapshot takes as long to write."""
    write = checkpoints.write

    def frozen(*arguments):
        print("Frozen", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
        return write(*arguments)

    checkpoints.write = frozen


def launch_frozen(service, *arguments, worker):
    prelude = f"{__name__}:{freeze_before_the_reset.__name__}"
    process = service.launch(*arguments, worker=worker, prelude=prelude)
    service.wait_for_log(process, "Frozen")
    return process


def test_model_from_files_seeds_a_new_service_once(deploy):
    service, history, live = deploy(FEATURES), examples(300), examples(100, 1)
    run(service, history)
    shutil.copytree(service.state_dir("a"), service.state_dir("b"))
    service.send(live)
    first = service.start("a")
    assert "seeds the service" in first.log
    assert_taught(probe(service), history + live)
    first.stop()

    assert "seeds" not in service.start("b", kafka={"client": RDKAFKA}).log
    assert_taught(probe(service), history + live)


def test_a_seeded_service_judges_only_its_own_predictions(group_of):
    service, history = group_of(FEATURES), Stream(FEATURES)
    history.feed(examples(300))
    service.store().save(history.snapshot())
    service.start()
    assert service.model().examples == 300
    assert service.model().quality_report() == Quality().report(service.model().classes.labels)
    service.drain(examples(7, 1))
    service.start()
    assert service.model().quality.state()["classes"][:, 0].sum() == 7


def test_restore_tries_again_when_a_checkpoint_overtakes_it(group_of, monkeypatch, caplog):
    service = group_of(FEATURES)
    service.drain(examples(20))
    good = service.worker().replica.snapshot()
    service.drain(examples(30, 1))
    chunks, write = service.log("checkpoints"), checkpoints._chunks

    def overtaken_once(*arguments):
        monkeypatch.setattr(checkpoints, "_chunks", write)
        yield from write(*arguments)
        chunks.start = chunks.end + 1

    monkeypatch.setattr(checkpoints, "_chunks", overtaken_once)
    monkeypatch.setattr(rollback, "connect", service.broker.connect)
    assert rollback.restore_persistently(service.config, good).examples == 20
    assert caplog.text.count("Trying again") == 1
    service.drain()
    assert service.model().examples == 20


def test_running_group_goes_back_to_before_a_flood_of_bad_labels(deploy):
    service, good, later = (
        deploy(FEATURES, partitions=2, state=OFTEN),
        examples(200),
        examples(50, 1),
    )
    workers = [service.start("a", ready=False), service.start("b", kafka={"client": RDKAFKA})]
    partitions = await_shares(service, workers, 2)
    service.send(good, partition=0)
    await_examples(service, len(good))
    snapshot = kept_snapshot(service)
    service.send([event | {"label": "junk"} for event in examples(500, 2)], partition=0)
    await_examples(service, len(good) + 500, "ab")

    said = succeeds(service.launch("restore", snapshot, worker="operator"))
    assert "200 examples" in said and f"{service.input}[0]: 200 to 699" in said
    service.send(later)
    await_examples(service, len(good + later), "ab")
    for partition in partitions:
        assert_taught(probe(service, partition=partition), good + later)
    assert [worker.code for worker in workers] == [None, None]
    assert service.model().examples == len(good + later)


def test_correction_after_a_rollback_subtracts_only_what_the_model_holds(deploy):
    service = deploy(FEATURES, RDKAFKA, 2, labels=WINDOW, state=OFTEN, events={"retract": "undo"})
    truth = examples(250)
    events, labels = split(truth)
    junk = [label | {"label": "junk"} for label in labels]
    service.send(events + labels[:100])
    worker = service.start()
    await_examples(service, 100)
    snapshot = kept_snapshot(service)
    service.send(junk[50:])
    service.drain()

    succeeds(service.launch("restore", snapshot, worker="operator"))
    service.wait_for_log(worker, "is reset")
    assert_taught(probe(service), truth[:100])
    service.send(labels[:75] + labels[100:200])
    service.send([{"id": label["id"], "undo": True} for label in labels[75:100] + labels[200:]])
    assert_taught(probe(service), truth[:75] + truth[100:200])

    worker.stop()
    service.start("empty")
    service.send(junk[:200] + labels[:200], partition=0)
    assert_taught(probe(service), truth[:200])


def test_seed_that_comes_late_does_not_wipe_what_the_group_has_learned(deploy):
    service, live = deploy(FEATURES, RDKAFKA), examples(100, 1)
    run(service, examples(300), worker="seeded")
    late = launch_frozen(service, "serve", worker="seeded")
    service.send(live)
    service.start()
    service.drain()
    late.thaw()
    assert "taught from files" in refusal(late)
    assert_taught(probe(service), live)
    assert service.model().examples == len(live)


def test_input_read_while_a_restore_is_written_is_not_taken_for_lost(deploy):
    service, good = deploy(FEATURES, RDKAFKA, partitions=2, state=OFTEN), examples(150)
    service.send(good[:100], partition=0)
    worker = service.start()
    await_examples(service, 100)
    restore = launch_frozen(service, "restore", kept_snapshot(service), worker="operator")
    service.send(examples(10, 1), partition=1)
    service.drain()
    restore.thaw()
    service.wait_for_log(worker, "is reset")
    service.send(good[100:], partition=0)
    service.drain()
    worker.stop()

    service.start("empty")
    assert_taught(probe(service), good)
