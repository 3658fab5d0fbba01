"""The join on a real broker, once with each client. tests/group has its cases."""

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


def test_label_without_an_event_is_a_dead_letter_after_one_window(deploy):
    service = deploy(FEATURES, RDKAFKA, labels=WINDOW | {"window": "1s"})
    _, labels = split(examples(5))
    service.send(labels)
    service.start()

    def have_ended():
        service.send([PROBE])
        return len(service.dead_letters()) >= len(labels)

    service.wait_for(have_ended, "the windows to end")
    letters = [letter.json for letter in service.dead_letters()]
    assert sorted(letters, key=str) == sorted(labels, key=str)
    assert service.model().examples == 0
