"""On one partition, crashes change not a bit of the model or of any prediction."""

import random
import time

import pytest

from streamnb.container import pack
from streamnb.state.store import Store
from tests.faults.traffic import FEATURES, Traffic
from tests.faults.worker_faults import damage
from tests.harness import CLIENTS, Deployment
from tests.model.streams import undated
from tests.support import Stream

pytestmark = pytest.mark.kafka

MODEL = {"half_life": 300}  # so that the order of every sum matters


def bits(model):
    return b"".join(pack(b"TEST", undated(model)))


def test_kills_and_damaged_snapshots_change_no_bit(kafka, tmp_path):
    chance, values = random.Random(1), [value for _, value, _ in Traffic(1).some(3000)]
    state = {"snapshot_every": "50ms", "checkpoint_every": "40KiB"}
    with Deployment(kafka, tmp_path, FEATURES, model=MODEL, state=state) as service:
        store, shares = Store(service.state_dir()), iter(range(0, len(values), 50))
        for life, harm in enumerate([None, "flip", "cut"]):
            worker = service.start(kafka={"client": CLIENTS[life % 2]})
            for _, start in zip(range(chance.randrange(10, 20)), shares, strict=False):
                time.sleep(chance.uniform(0, 0.08))
                service.send(values[start : start + 50])
            service.wait_for(store.paths, "a snapshot")
            worker.kill()
            if harm:
                damage(store.paths()[0], harm, chance)
        service.send(values[next(shares) :])
        worker = service.start()
        service.drain()
        worker.stop()
        assert all("damaged snapshot" in process.log for process in service.processes[2:])
        predictions, letters = service.predictions(), service.dead_letters()
        models = service.snapshot().model(), service.model()

    calm = Stream(FEATURES, model=MODEL)
    expected = calm.feed(values)
    assert [p.pop("source")["offset"] + 1 for p in predictions] == [
        p.pop("source")["line"] for p in expected
    ]
    assert predictions == expected
    assert len(letters) == len(calm.dead_letters)
    assert [bits(model) == bits(calm.model) for model in models] == [True, True]
