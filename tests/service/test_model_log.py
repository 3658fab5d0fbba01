"""Checkpoints bound the model log, and give a worker with an empty disk the whole model."""

import random
import shutil
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from streamnb.kafka.client import Partition
from streamnb.kafka.connect import connect
from streamnb.model.model import Model
from streamnb.service.log.records import CHECKPOINT, decode_pointer, encode_pointer
from streamnb.state.store import Store
from tests.service.common import FEATURES, PYTHON, RDKAFKA, assert_taught, examples, probe
from tests.support import Stream

pytestmark = pytest.mark.kafka

WROTE = "Wrote a checkpoint"
STEADY = {"refine": False}
"""The refinement grows with the examples, and the next checkpoint waits for as large a log."""


def held(service, suffix):
    return service.outside.read(f"{service.name}-{suffix}")


def size(records):
    return sum(len(record.value) for record in records)


def teach_through_checkpoints(service, rounds):
    """Teach until this many more checkpoints are written. Returns all the examples."""
    rng = random.Random(0)
    events = [{"body": " ".join(rng.randbytes(8).hex() for _ in range(5000)), "label": "other"}]
    service.send(events)
    worker = service.start(state={"checkpoint_every": 1})
    service.wait_for_log(worker, WROTE)
    for seed in range(40 * rounds):
        if worker.log.count(WROTE) > rounds:
            break
        events += examples(600, seed)
        service.send(events[-600:])
        service.drain()
    service.wait_for_log(worker, WROTE, rounds + 1)
    service.drain()
    worker.stop()
    return events


def expire_input(service):
    ((_, end),) = service.outside.spans(service.input)
    with closing(connect(service.config)) as client:
        client.delete_before(Partition(service.input, 0), end)


def test_log_stays_small_and_serves_an_empty_disk_after_the_input_has_expired(deploy):
    service = deploy(FEATURES, PYTHON, model=STEADY)
    events = teach_through_checkpoints(service, 8)
    model = sum(map(len, service.snapshot().encode()))
    assert size(held(service, "model")) < 5 * model
    assert size(held(service, "checkpoints")) < 4 * model

    expire_input(service)
    assert "from Kafka" in service.start("empty", kafka={"client": RDKAFKA}).log
    assert_taught(probe(service), events)


def test_damaged_newest_checkpoint_gives_way_to_the_one_before(deploy):
    service = deploy(FEATURES, RDKAFKA, model=STEADY)
    events = teach_through_checkpoints(service, 3)
    # Kafka cannot change a record, so the newest is written again, with one bit flipped.
    newest = [record for record in held(service, "model") if record.key == CHECKPOINT][-1]
    pointer = decode_pointer(newest.key, newest.offset, newest.value)
    (chunk,) = [r for r in held(service, "checkpoints") if r.offset == pointer.first]
    damaged = chunk.value[:99] + bytes([chunk.value[99] ^ 1]) + chunk.value[100:]
    ((_, at),) = service.send([damaged], f"{service.name}-checkpoints", key=chunk.key)
    moved = encode_pointer(replace(pointer, first=at, last=at))
    service.send([moved], f"{service.name}-model", key=CHECKPOINT)

    assert "Passing over the checkpoint" in service.start("empty").log
    assert_taught(probe(service), events)


def test_model_of_200_mb_passes_through_records_of_the_default_size(deploy):
    service, stream = deploy({"body": "text"}, RDKAFKA), Stream({"body": "text"})
    stream.feed([{"body": "w0", "label": f"class {n}"} for n in range(300)])
    stream.feed([{"body": " ".join(f"w{n}" for n in range(90_000)), "label": "class 0"}])
    state = stream.model.state()
    counts = state["bayes"]["features"]["body"][1]["counts"]
    np.random.default_rng(0).random(out=counts)  # so that it does not compress
    seed = Stream({"body": "text"}, Model(stream.model.spec, state)).snapshot()
    service.state_dir().mkdir()
    assert Store(service.state_dir()).save(seed).stat().st_size > 200e6
    event = {"body": "w1 w45000 w89999"}
    expected = Stream({"body": "text"}, seed.model()).scores(event)

    service.start().kill()
    shutil.rmtree(service.state_dir())
    service.start(kafka={"client": PYTHON})
    assert probe(service, event)["log_scores"] == expected
