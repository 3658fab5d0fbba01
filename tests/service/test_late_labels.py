"""Labels that come after their events, or never, or twice."""

import math

import pytest

from tests.service.common import (
    FEATURES,
    PROBE,
    RDKAFKA,
    WINDOW,
    assert_taught,
    examples,
    hours_ago,
    probe,
    split,
)

pytestmark = pytest.mark.kafka


def test_unmatched_label_is_a_dead_letter_once_its_window_ends(deploy):
    service, label = deploy(FEATURES, labels=WINDOW), b'{"id": "lost", "label": "a", "by": "me"}'
    headers = {"origin": b"crm", "empty": None}
    service.send([PROBE | {"id": "early"}], timestamp=hours_ago(5))
    service.send([label], key=b"k", headers=headers, timestamp=hours_ago(3))
    service.send([{"id": "early", "label": "a"}], timestamp=hours_ago(2.9))
    worker = service.start()
    service.drain()
    worker.stop()
    assert service.dead_letters() == []

    service.start("b")
    service.send([PROBE])
    service.wait_for(lambda: len(service.dead_letters()) >= 2, "the windows to end")
    assert probe(service)["model"]["examples"] == 0
    late, lost = sorted(service.dead_letters(), key=lambda letter: letter.json["id"])
    assert (lost.key, lost.value, late.json["id"]) == (b"k", label, "early")
    facts = {"reason": "unmatched_label", "topic": service.input, "partition": "0", "offset": "1"}
    headers |= {f"streamnb.error.{name}": fact.encode() for name, fact in facts.items()}
    assert headers.items() <= lost.headers.items()


def test_default_label_waits_for_the_end_of_the_window_and_so_do_positives(deploy):
    service = deploy(FEATURES, RDKAFKA, partitions=2, labels=WINDOW | {"default": "ok"})
    truth = [e if e["label"] == "fraud" else e | {"label": "ok"} for e in examples(300)]
    events, labels = split(truth)
    service.send(events, timestamp=hours_ago(3))
    service.send([each for each in labels if each["label"] == "fraud"], timestamp=hours_ago(2.5))
    service.start()
    service.drain()
    assert service.model().examples == 0

    service.send([PROBE])
    service.wait_for(lambda: service.model().examples >= len(truth), "the windows to end")
    assert_taught(probe(service), truth)
    assert service.dead_letters() == []


def test_corrections_and_retractions_leave_the_model_of_the_final_labels(deploy):
    service = deploy(FEATURES, partitions=2, labels=WINDOW, events={"retract": "undo"})
    truth = examples(300)
    events, labels = split(truth)
    outlier = {"id": "big", "body": "unheard", "amount": 1e12, "label": "fraud"}
    service.send([outlier, outlier | {"id": "odd", "label": "odd"}], timestamp=hours_ago(0.5))
    service.send([event | {"label": "other"} for event in events[:100]], timestamp=hours_ago(0.5))
    service.send(events[100:], timestamp=hours_ago(0.5))
    service.send([label | {"label": "mistake"} for label in labels[200:]], timestamp=hours_ago(0.4))
    worker = service.start()
    service.drain()
    worker.stop()

    service.start("b")
    service.send(labels + labels[:150], timestamp=hours_ago(0.2))
    retracted = ["big", "odd", *(label["id"] for label in labels[280:])]
    service.send([{"id": id, "undo": True} for id in retracted], timestamp=hours_ago(0.1))
    service.send([label | {"label": "stale"} for label in labels], timestamp=hours_ago(0.3))
    event = PROBE | {"body": "w1 w20 unheard"}
    assert_taught(probe(service, event), truth[:280], event=event)
    assert service.dead_letters() == []


def test_quality_is_that_of_the_predictions_as_they_were_published(deploy):
    service, truth = deploy(FEATURES, RDKAFKA, labels=WINDOW), examples(200)
    events, labels = split(truth)
    misleading = [e | {"label": "fraud" if e["label"] == "other" else "other"} for e in truth]
    service.send([*misleading[:20], truth[0] | {"label": "billing"}, *events])
    service.send(examples(1000, 1))  # by now the model would do far better
    service.start()
    service.drain()
    right_before, loss_before = totals(service.model())
    service.send(labels)
    service.drain()

    right, loss = totals(service.model())
    pairs = [(given, e["label"]) for given, e in zip(service.predictions(), truth, strict=True)]
    hits = sum(given["prediction"] == label for given, label in pairs)
    losses = sum(min(-math.log(given["probabilities"][label]), 20) for given, label in pairs)
    assert right - right_before == pytest.approx(hits)
    assert hits < len(truth) / 3
    assert loss - loss_before == pytest.approx(losses, rel=1e-4)


def totals(model):
    """How many predictions were right, and the sum of their log losses."""
    report = model.quality_report()["overall"]
    loss, *_ = model.quality.state()["sums"]
    return report["examples"] * report["accuracy"], loss / 1e6
