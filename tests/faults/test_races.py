"""Interleavings that random faults would hardly ever meet."""

import threading

import msgspec
import pytest

from streamnb.service import watchdog
from streamnb.service.worker import Worker
from streamnb.state.store import Store
from tests.faults import traps
from tests.harness import Deployment

pytestmark = pytest.mark.kafka

EXAMPLE = {"words": "a b", "label": "x"}


@pytest.fixture
def service(kafka, tmp_path):
    with Deployment(kafka, tmp_path, {"words": "text"}, partitions=2) as service:
        service.send([EXAMPLE], partition=0)
        worker = service.start()
        service.drain()
        worker.stop()
        yield service


def test_input_read_while_a_reset_is_written_is_not_taken_for_lost(service, tmp_path):
    worker = service.start()
    (tmp_path / "chunks stored").write_text("SIGSTOP")
    snapshot = Store(service.state_dir()).paths()[0]
    restore = service.launch("restore", snapshot, **traps.launcher(tmp_path))
    service.wait_for((tmp_path / f"caught {restore.pid}").exists)
    service.send([EXAMPLE], partition=0)
    service.drain()
    restore.thaw()
    assert restore.wait() == 0
    service.wait_for_log(worker, "The model is reset")
    service.send([EXAMPLE], partition=1)
    service.drain()
    worker.stop()
    assert "Restored a model of 2 examples from Kafka" in service.start("empty").log


@pytest.mark.parametrize("lost", [{"ahead": {"a lesson of its own"}}, {"last": (0, 12345)}])
def test_snapshot_ahead_of_a_log_that_has_regrown_is_refused(service, lost):
    snapshot = service.snapshot()
    snapshot.ledger.log = msgspec.structs.replace(snapshot.ledger.log, **lost)
    Store(service.state_dir()).save(snapshot)
    worker = service.start(ready=False)
    assert worker.wait() == 1
    assert "is ahead of" in worker.log


def hang():
    watchdog.patience = lambda _: 2
    Worker.step = lambda _: threading.Event().wait()


def test_call_that_never_returns_ends_the_process(service):
    worker = service.start(ready=False, prelude=f"{__name__}:hang")
    assert worker.wait() == 1
    assert "start the service again" in worker.log
