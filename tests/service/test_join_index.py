"""What is pending lies in the join topic. The index on disk is only a cache of it."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from streamnb.kafka.client import NewTopic
from streamnb.kafka.connect import connect
from tests.service.common import (
    BRIEF,
    FEATURES,
    GRACELESS,
    OFTEN,
    PROBE,
    PYTHON,
    RDKAFKA,
    assert_taught,
    examples,
    hours_ago,
    probe,
    split,
)

pytestmark = pytest.mark.kafka


def wipe(index):
    shutil.rmtree(index.parents[1])


def overwrite(index):
    index.write_bytes(b"\xa5" * index.stat().st_size)


def garble_entries(index):
    with closing(sqlite3.connect(index)) as db, db:
        db.execute("UPDATE pages SET page = zeroblob(length(page)) WHERE number % 3 = 0")


@pytest.mark.parametrize(
    ("client", "harm"), [(PYTHON, wipe), (RDKAFKA, overwrite), (RDKAFKA, garble_entries)]
)
def test_index_is_rebuilt_from_the_trimmed_join_topic(deploy, client, harm):
    service, truth = deploy(FEATURES, client, labels=BRIEF, state=OFTEN), examples(200)
    events, labels = split(truth)
    join, then = f"{service.name}-join", hours_ago(1)
    service.send(split(examples(100, 1), "expired")[0], timestamp=hours_ago(5))
    worker = service.start(prelude=GRACELESS)
    service.drain()
    ((start, expired),) = service.outside.spans(join)
    assert start == 0
    service.send(
        [*events, *(label | {"label": "mistake"} for label in labels[:50])], timestamp=then
    )
    service.wait_for(lambda: service.outside.spans(join)[0][0] >= expired, "trimming", 15)
    service.drain()
    worker.stop()

    harm(service.state_dir() / "join" / "0.sqlite")
    service.send(labels, timestamp=then)
    service.start()
    assert_taught(probe(service), truth)
    assert len(service.predictions()) == 100 + len(events) + 1


def test_an_event_dated_far_ahead_does_not_keep_the_join_topic_from_being_trimmed(deploy):
    service = deploy(FEATURES, RDKAFKA, labels=BRIEF, state=OFTEN)
    lenient = {"message.timestamp.after.max.ms": str(2**62)}  # as before Kafka 4.0
    with closing(connect(service.config)) as client:
        client.create([NewTopic(service.input, 1, 1, lenient)])
    (old, ahead), _ = split(examples(2))
    service.start(prelude=GRACELESS)
    for event, age in (old, 5), (ahead, -1e6):
        service.send([event], timestamp=hours_ago(age))
        service.drain()
    ((_, held),) = service.outside.spans(join := f"{service.name}-join")
    service.send([PROBE], timestamp=hours_ago(-0.5))
    service.wait_for(lambda: service.outside.spans(join)[0][0] >= held, "trimming", 15)
