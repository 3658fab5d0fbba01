"""Whichever bit of the index flips, the index is either found damaged or as good as before."""

import random
import threading

import pytest

from streamnb.errors import Transient
from streamnb.service.join import audit
from streamnb.service.service import _disk_failures
from tests.service.common import PROBE, WINDOW, assert_taught, examples, split
from tests.service.stepping import Stepped

TRUTH = examples(5)
EVENTS, LABELS = split(TRUTH, "pending")


@pytest.fixture
def service(tmp_path):
    service = Stepped(tmp_path, labels=WINDOW)
    service.drain(EVENTS)
    service.stop()
    return service


def contents(service):
    """As a worker finds them."""
    service.start()
    [part] = service.worker._joiner.live
    pending = part._pending
    rows = pending.database.execute("SELECT * FROM ids").fetchall()
    return rows, [pending.get(event["id"]) for event in EVENTS], pending.notes()["offset"]


def test_a_flipped_bit_is_noticed_or_harmless(service):
    index, chance = service.store.folder / "join" / "0.sqlite", random.Random(0)
    good = contents(service)
    service.stop()
    data = index.read_bytes()
    write_version, noticed = 18, 0
    used = [place for place, byte in enumerate(data) if byte]
    for place in [write_version, *chance.sample(used, 80)]:
        damaged = bytearray(data)
        damaged[place] ^= 1 << chance.randrange(8)
        index.parent.mkdir(exist_ok=True)
        index.write_bytes(damaged)
        try:
            with _disk_failures(service.store.folder):
                service.start()
                if service.worker._joiner.live:  # else it is being rebuilt
                    assert contents(service) == good, place
        except Transient:
            noticed += 1
            assert not index.exists()
        service.stop()
    assert noticed > 40
    service.drain([*LABELS, PROBE])
    service.drain([PROBE])
    assert_taught(service.predictions()[-1], TRUTH)


def test_labels_wait_for_a_long_audit_and_predictions_do_not(service, monkeypatch):
    finish = threading.Event()
    monkeypatch.setattr(audit, "_FIRST_WAIT", 0)
    monkeypatch.setattr(audit, "verify", lambda _: finish.wait())
    service.drain([*LABELS, PROBE])
    assert (service.model.examples, len(service.predictions())) == (0, len(EVENTS) + 1)
    finish.set()
    while not service.worker._joiner.live:
        service.worker.step()
    service.drain()
    assert service.model.examples == len(TRUTH)
