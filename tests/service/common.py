"""A synthetic stream, and ways to compare a running service with the engine on its own."""

import json
import random
import re
import time
import uuid

import pytest

from streamnb.join import join
from tests.support import Stream

PYTHON, RDKAFKA = "kafka-python", "librdkafka"
FEATURES = {"body": "text", "country": "category", "amount": "number", "paid": "binary"}
LABELS = ("billing", "fraud", "other")
PROBE = {"body": "w1 w5 w12 w30 w45", "country": "c1", "amount": 17.5, "paid": True}
OFTEN = {"snapshot_every": "100ms"}
WINDOW = {"window": "1h"}
BRIEF = {"window": "1s"}  # since an entry is also kept that long by the wall clock
GRACELESS = f"{__name__}:without_grace"
"""A prelude for a worker whose entries are to go as soon as their windows end."""


def hours_ago(hours):
    """As a record's timestamp."""
    return int((time.time() - 3600 * hours) * 1000)


def examples(count, seed=0):
    rng, events = random.Random(seed), []
    for _ in range(count):
        kind = rng.randrange(len(LABELS))
        events.append(
            {
                "body": " ".join(f"w{10 * kind + rng.randrange(40)}" for _ in range(4)),
                "country": f"c{kind + rng.randrange(4)}",
                "amount": rng.gauss(10 + 5 * kind, 6),
                "paid": rng.random() < 0.3 + 0.2 * kind,
                "label": LABELS[kind],
            }
        )
    return events


def without(field, event):
    return {name: value for name, value in event.items() if name != field}


def split(events, prefix="e"):
    """Examples as unlabelled events with ids, and their late labels."""
    ids = [f"{prefix}{row}" for row in range(len(events))]
    pairs = list(zip(ids, events, strict=True))
    return (
        [without("label", event) | {"id": id} for id, event in pairs],
        [{"id": id, "label": event["label"]} for id, event in pairs],
    )


def probe(service, event=PROBE, partition=0):
    """The prediction that the service publishes once it has read all that was sent."""
    service.drain()
    ((_, offset),) = service.send([event], partition=partition)
    service.drain()
    source = {"topic": service.input, "partition": partition, "offset": offset}
    return [each for each in service.predictions() if each["source"] == source][-1]


def teach(service, events, **sections):
    """Start a worker, have it learn, and stop it. Returns its prediction."""
    service.send(events)
    worker = service.start(**sections)
    prediction = probe(service)
    worker.stop()
    return prediction


def assert_taught(prediction, events, /, features=FEATURES, event=PROBE, **sections):
    """It is the prediction of a model that has seen just these events."""
    stream = Stream(features, **sections)
    stream.feed(events)
    expected = stream.predict(event)
    assert prediction["model"]["examples"] == expected["model"]["examples"]
    assert prediction["log_scores"] == pytest.approx(expected["log_scores"], rel=0, abs=1e-9)


def newest_snapshot(service):
    return max(service.state_dir().glob("*.snapshot"))


def await_examples(service, count, workers="a"):
    """Wait until each worker has snapshotted a model of this many examples."""

    def holds(worker):
        snapshot = service.snapshot(worker)
        return snapshot and snapshot.model().examples == count

    service.wait_for(lambda: all(map(holds, workers)), f"snapshots of {count} examples", 30)


def await_shares(service, processes, partitions):
    """Wait until the workers have divided the input. Returns one partition of each."""

    def share(process):
        last = ["", *re.findall(r"info: Reading (.*)", process.log)][-1]
        return [int(number) for number in re.findall(rf"{service.input}\[(\d+)\]", last)]

    def divided():
        shares = list(map(share, processes))
        whole = sorted(number for own in shares for number in own) == list(range(partitions))
        return whole and all(shares) and [own[0] for own in shares]

    return service.wait_for(divided, "every worker to have its partitions")


def succeeds(process):
    assert process.wait() == 0, process.log
    return process.log


def refusal(process):
    """The last words of a process that must stop by itself."""
    assert process.wait(30) != 0, process.log
    assert "Traceback" not in process.log
    return process.log.splitlines()[-1]


def run(service, events, **options):
    """`streamnb run` with a worker's config and state folder. Returns the predictions."""
    path = service.folder / f"{uuid.uuid4().hex}.jsonl"
    path.write_text("\n".join(map(json.dumps, events)))
    lines = succeeds(service.launch("run", path, **options)).splitlines()
    return [json.loads(line) for line in lines if '"log_scores"' in line]


def without_grace():
    join.GRACE = 0.0
