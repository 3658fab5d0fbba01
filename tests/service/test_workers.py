"""Many workers, one model."""

from collections import Counter

import pytest

from streamnb.service import connection, worker
from tests.service.common import (
    FEATURES,
    OFTEN,
    PYTHON,
    RDKAFKA,
    assert_taught,
    await_examples,
    await_shares,
    examples,
    probe,
    split,
)

pytestmark = pytest.mark.kafka


def test_each_of_1_2_and_4_workers_scores_as_a_single_one(deploy):
    service, workers, seen = deploy(FEATURES, partitions=6, state=OFTEN), {}, []
    for names in "a", "b", "cd":
        for name in names:
            client = RDKAFKA if name in "bd" else PYTHON
            workers[name] = service.start(name, ready=False, kafka={"client": client})
        partitions = await_shares(service, workers.values(), 6)
        events = examples(1200, seed=len(seen))
        service.send(events, partition=[row % 6 for row in range(len(events))])
        seen += events
        await_examples(service, len(seen), workers)
        for partition in partitions:
            assert_taught(probe(service, partition=partition), seen)


def test_late_labels_join_across_topics_partitions_workers_and_rebalances(deploy):
    service = deploy(FEATURES, partitions=4, labels={"window": "1h"}, state=OFTEN)
    labelling = f"{service.name}-labels"
    service.settings["kafka"]["input_topics"] = [service.input, labelling]
    service.config.kafka.input_topics.append(labelling)
    truth = examples(600)
    events, labels = split(truth)
    wrong = [label | {"label": "mistake"} for label in labels]

    first = service.start("a")
    service.send(events[:400], key=[f"user-{row % 7}".encode() for row in range(400)])
    service.send(labels[400:], labelling)  # before their events
    service.send(wrong[:100], labelling)
    service.drain()

    second = service.start("b", kafka={"client": RDKAFKA})
    service.send(labels[100:200], labelling)
    await_shares(service, [first, second], 4)
    service.send(events[400:500])
    service.send(labels[200:300], labelling, key=b"one key for all")
    service.drain()

    first.stop()
    service.send([*labels[:50], *labels[300:350]], labelling)
    first = service.start("a")  # its index is out of date
    service.send([*events[500:], *labels[50:100], *labels[350:400]])
    partitions = await_shares(service, [first, second], 4)
    service.drain()

    await_examples(service, len(truth), "ab")
    assert sorted(each["id"] for each in service.predictions()) == sorted(e["id"] for e in events)
    assert service.dead_letters() == []
    for partition in partitions:
        assert_taught(probe(service, partition=partition), truth)


def test_corrections_under_forgetting_in_event_time_agree_across_workers_and_a_crash(deploy):
    timed = {"events": {"time": "at"}, "model": {"half_life": "1h"}}
    service = deploy(FEATURES, partitions=2, labels={"window": "1h"}, state=OFTEN, **timed)
    truth = [event | {"at": 60 * row} for row, event in enumerate(examples(300))]
    events, labels = split(truth)
    first, second = service.start("a"), service.start("b", kafka={"client": RDKAFKA})
    await_shares(service, [first, second], 2)
    service.send(events, partition=[row // 150 for row in range(300)])
    service.send([label | {"label": "mistake"} for label in labels])
    service.drain()
    first.kill()
    service.send(labels)
    service.drain()
    first = service.start("a")
    for partition in await_shares(service, [first, second], 2):
        assert_taught(probe(service, partition=partition), truth, **timed)


def two_models(service, events):
    """Those of two workers, each of which has read half of the events."""
    workers = service.start("a"), service.start("b", kafka={"client": RDKAFKA})
    partitions = await_shares(service, workers, 2)
    service.send(events, partition=[partitions[row % 2] for row in range(len(events))])
    await_examples(service, len(events), "ab")
    return [service.snapshot(name).model() for name in "ab"]


def test_forgetting_by_examples_leaves_workers_with_the_same_weights(deploy):
    service = deploy(FEATURES, partitions=2, state=OFTEN, model={"half_life": 100})
    events = examples(600)
    one, other = two_models(service, events)
    for model in one, other:
        support = dict(zip(model.classes.labels, model.classes.support, strict=True))
        assert support == Counter(event["label"] for event in events)
    assert one.class_weights() == pytest.approx(other.class_weights(), rel=1e-9)


def test_eviction_leaves_workers_with_the_same_class_weights(deploy):
    service = deploy({"body": {"type": "text", "max_values": 16}}, partitions=2, state=OFTEN)
    events = examples(600)
    for model in two_models(service, events):
        assert model.class_weights() == Counter(event["label"] for event in events)
        assert 0 < model.sizes()["body"].values <= 16


def impatient():
    connection.LOOK_AFTER = connection.PATIENCE = worker.PROBE_EVERY = 0.2


def test_a_running_worker_says_when_the_model_log_is_held_up(deploy):
    service = deploy(FEATURES)
    process = service.launch("serve", prelude=f"{__name__}:impatient")
    service.wait_for_log(process, "info: Reading ")
    stranger = service.outside.producer(**{"transactional.id": f"{service.name}-stranger"})
    stranger.begin_transaction()
    stranger.produce(f"{service.name}-model", b"never committed")
    stranger.flush()
    service.send(truth := examples(20))
    service.wait_for_log(process, "find-hanging")
    stranger.abort_transaction()
    assert_taught(probe(service), truth)
