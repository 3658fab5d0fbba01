"""One worker, from its first start to SIGTERM."""

import math
import time
from contextlib import closing

import pytest

from streamnb.kafka.connect import connect
from tests import datasets
from tests.model.streams import plain, undated
from tests.service.common import (
    FEATURES,
    OFTEN,
    PROBE,
    PYTHON,
    RDKAFKA,
    assert_taught,
    await_examples,
    examples,
    probe,
    refusal,
    run,
    split,
    without,
)

pytestmark = pytest.mark.kafka


@pytest.mark.parametrize(
    ("client", "kind", "rows", "product"),
    [
        (PYTHON, "binary", [(0, 1, 0), (0, 0, 1), (1, 0, 1)], 0.0625),
        (
            RDKAFKA,
            "bits",
            [("0101", "101", "00"), ("0111", "111", "00"), ("0011", "101", "00")],
            0.005625,
        ),
    ],
)
def test_worked_examples(deploy, client, kind, rows, product):
    service = deploy(dict.fromkeys("xyz", kind), client)
    *learned, scored = (dict(zip("xyz", row, strict=True)) for row in rows)
    service.send([*(event | {"label": "c"} for event in learned), scored])
    service.start()
    service.drain()
    (prediction,) = service.predictions()
    assert prediction["log_scores"] == {"c": pytest.approx(math.log(product), rel=0, abs=1e-12)}


def assert_serves_as_it_runs(service, events):
    """Returns the predictions."""
    service.send(events)
    worker = service.start()
    service.drain()
    worker.stop()
    served, ran = service.predictions(), run(service, events, worker="files")
    assert [each["source"]["offset"] + 1 for each in served] == [e["source"]["line"] for e in ran]
    for ours, theirs in zip(served, ran, strict=True):
        assert without("source", ours) == without("source", theirs)
    expected = plain(undated(service.snapshot("files").model()))
    models = service.snapshot().model(), service.model()
    assert [plain(undated(model)) == expected for model in models] == [True, True]
    return served


@pytest.mark.parametrize(
    ("client", "name", "floor"), [(PYTHON, "sms", 0.98), (RDKAFKA, "adult", 0.83)]
)
def test_public_data(deploy, client, name, floor):
    events = datasets.LOAD[name]()
    service = deploy(datasets.FEATURES[name], client, output={"predict_labelled": True})
    predictions = assert_serves_as_it_runs(service, events)
    assert sum(each["prediction"] == each["label"] for each in predictions) >= floor * len(events)


@pytest.mark.parametrize(("client", "half_life"), [(PYTHON, 50), (RDKAFKA, "10m")])
def test_forgetting_eviction_calibration_and_explanations(deploy, client, half_life):
    events = [
        (without("label", event) if row % 3 == 2 else event) | {"at": 1_700_000_000 + 7 * row}
        for row, event in enumerate(examples(3000))
    ]
    service = deploy(
        FEATURES | {"body": {"type": "text", "max_values": 40}},
        client,
        events={"time": "at"},
        model={"half_life": half_life},
        output={"explain": 3, "min_probability": 0.6},
    )
    predictions, model = assert_serves_as_it_runs(service, events), service.model()
    assert len(predictions[-1]["explanation"]) == 3
    assert any(each["prediction"] is None for each in predictions[100:])
    assert model.sizes()["body"].values <= 40
    assert model.temperature != 1


def test_first_start_creates_topics_and_an_idle_worker_writes_nothing(deploy):
    service = deploy(FEATURES, partitions=2, labels={"window": "1h"}, state=OFTEN)
    service.start()
    own, users = ["model", "checkpoints", "join"], ["events", "predictions", "dead-letters"]
    topics = [f"{service.name}-{suffix}" for suffix in own + users]
    assert list(map(service.outside.partitions, topics)) == [1, 1, 2, 2, 2, 2]
    keep = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
    with closing(connect(service.config)) as client:
        assert all(keep.items() <= client.settings(topic).items() for topic in topics[:3])

    def written():
        files = service.state_dir().rglob("*")
        return list(map(service.outside.spans, topics)), {f: f.stat().st_mtime_ns for f in files}

    def stays_idle():
        before = written()
        time.sleep(1.5)
        return written() == before

    service.send([*examples(20), *split(examples(5))[0]])
    service.drain()
    await_examples(service, 20)
    service.wait_for(stays_idle, "the worker to write nothing", 5)


def test_own_topic_that_would_expire_is_refused(deploy):
    service = deploy(FEATURES, RDKAFKA)
    with service.outside.admin() as admin:
        admin.create_topics({f"{service.name}-model": {"num_partitions": 1}})
    message = refusal(service.start(ready=False))
    assert f"{service.name}-model" in message and "retention.ms=-1" in message


def test_sigterm_takes_a_snapshot_from_which_the_next_start_goes_on(deploy):
    service, events = deploy(FEATURES, state={"snapshot_every": "1h"}), examples(200)
    service.send(events[:120])
    worker = service.start()
    service.drain()
    assert service.snapshot() is None
    worker.stop()
    assert service.snapshot().model().examples == 120

    service.send(events[120:])
    worker = service.start(kafka={"client": RDKAFKA})
    assert f"120 examples from {service.state_dir()}" in worker.log
    assert_taught(probe(service), events)


def test_prediction_keeps_key_and_trace_and_null_values_are_skipped(deploy):
    service = deploy(FEATURES, RDKAFKA, partitions=2)
    trace = {"traceparent": b"00-4bf92f3577b34da6-00f067aa0ba902b7-01", "tracestate": b"a=1"}
    service.send(
        [None, PROBE | {"id": "traced"}, None, PROBE | {"id": "bare"}],
        key=[b"gone", b"\xff\0key", None, None],
        headers=[trace, trace | {"authorization": b"private"}, None, None],
        partition=1,
    )
    service.start()
    service.drain()
    records = service.outside.read(service.config.kafka.output_topic)
    assert sorted((r.json["id"], r.key, r.headers, r.json["source"]) for r in records) == [
        ("bare", None, {}, {"topic": service.input, "partition": 1, "offset": 3}),
        ("traced", b"\xff\0key", trace, {"topic": service.input, "partition": 1, "offset": 1}),
    ]
    assert service.dead_letters() == []
