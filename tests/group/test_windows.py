"""A label whose time lies within its event's window is joined, whatever else is on the topics."""

import math
from collections import Counter

import pytest
import zstandard

from streamnb.http.worker_metrics import registry_of
from streamnb.join import store
from streamnb.model.quality import Quality
from streamnb.service import backlog, worker
from streamnb.service.join import partition
from tests.group.harness import NOW
from tests.service.common import FEATURES, PROBE, assert_taught, examples, split
from tests.support import Stream

MINUTE, HOUR, DAY = 60, 3600, 86400


def started(group_of, window, partitions=1, default=None, **sections):
    labels = {"window": window, "default": default}
    group = group_of(FEATURES, partitions, labels=labels, **sections)
    group.start()
    return group


def held_ids(group):
    return sum(part.count() for part in group.worker()._joiner.live)


def weights_of(truth):
    return Counter(event["label"] for event in truth)


@pytest.mark.parametrize("default", [None, "other"])
@pytest.mark.parametrize("start", [NOW, NOW - 30 * DAY], ids=["live", "history"])
@pytest.mark.parametrize("strays", [[25], [25, 50], [10**6], range(20, 2000, 20)], ids=str)
def test_records_stamped_ahead(group_of, default, start, strays):
    group, truth = started(group_of, "10m", default=default), examples(100)
    events, labels = split(truth)
    group.send(events, at=start)
    for ahead in strays:
        group.send([PROBE], at=start + ahead * MINUTE)
        group.settle(1)
    group.settle(30)
    group.send(labels, at=start + MINUTE)
    group.settle()
    group.now += HOUR
    group.send([PROBE])
    group.settle(30)
    assert (group.model().class_weights(), group.dead_letters()) == (weights_of(truth), [])


def test_a_label_that_is_not_listed_keeps_the_default_away(group_of):
    group = started(group_of, "10m", default="ok", model={"classes": ["ok", "fraud"]})
    group.send([PROBE | {"id": 1}, PROBE | {"id": 2}, {"id": 1, "label": "chargeback"}])
    group.settle()
    assert len(group.dead_letters()) == 1
    group.now += 3 * HOUR
    group.send([PROBE])
    group.settle(30)
    assert (group.model().class_weights(), len(group.dead_letters())) == ({"ok": 1}, 1)


@pytest.mark.parametrize("default", [None, "other"])
@pytest.mark.parametrize("pause", [2, 60])
@pytest.mark.parametrize("live", [0, 1], ids=["on the same partition", "on another"])
def test_history_in_pages_beside_live_traffic(group_of, default, pause, live):
    group, truth = started(group_of, "1h", 2, default), examples(300)
    events, labels = split(truth)
    times = [NOW - 30 * DAY + row * MINUTE for row in range(len(truth))]
    history = [*zip(times, events, strict=True)]
    history += [(time + 50 * MINUTE, label) for time, label in zip(times, labels, strict=True)]
    history.sort(key=lambda record: record[0])
    for start in range(0, len(history), 40):
        stamps, page = map(list, zip(*history[start : start + 40], strict=True))
        group.send(page, at=stamps)
        group.settle()
        group.send([PROBE] * 3, partition=live)
        group.settle(pause)
    group.settle(30)
    assert (group.model().class_weights(), group.dead_letters()) == (weights_of(truth), [])
    if pause == 2:  # no window has ended early, so nothing had to be corrected
        assert group.model().quality_report()["recent"]["examples"] == len(truth)


def test_a_whole_history_of_events_and_then_its_labels(group_of):
    group, truth = started(group_of, "1h"), examples(200)
    events, labels = split(truth)
    times = [NOW - 30 * DAY + row * HOUR for row in range(len(truth))]
    group.send(events, at=times)
    group.settle(10 * MINUTE)
    group.send(labels, at=[time + MINUTE for time in times])
    group.settle()
    assert group.model().class_weights() == weights_of(truth)


@pytest.mark.parametrize("default", [None, "other"])
def test_labels_behind_a_transaction_that_commits_after_the_window(group_of, default):
    group, truth = started(group_of, "10m", 2, default), examples(50)
    events, labels = split(truth)
    group.send(events)
    group.send(labels, partition=1, transaction=(transaction := group.broker.transaction()))
    for _ in range(5):
        group.send([PROBE])
        group.settle(HOUR)
    assert group.model().examples == 0
    transaction.commit()
    group.settle(30)
    assert (group.model().class_weights(), group.dead_letters()) == (weights_of(truth), [])


def test_an_id_that_is_used_again_keeps_its_first_label_though_that_is_read_last(group_of):
    group = started(group_of, "1h", 2)
    first, second = (PROBE | {"id": "same", "body": body} for body in ("first", "second"))
    group.send([first, second], at=[NOW - 5 * HOUR, NOW - 2 * HOUR])
    group.settle()
    labels = [{"id": "same", "label": label} for label in "ab"]
    group.send(labels, at=[NOW - 4.5 * HOUR, NOW - 1.5 * HOUR], partition=1)
    group.settle(30)
    scores = Stream(FEATURES, group.model()).scores({"body": "first"})
    assert (list(scores), group.dead_letters()) == (["a", "b"], [])


def test_a_producer_whose_clock_is_wrong_for_good_holds_no_window_open(group_of):
    group = started(group_of, "1m", 2, "other")
    group.send(split(examples(10))[0])
    for _ in range(60):
        group.send([PROBE])
        group.send([PROBE], at=group.now - 365 * DAY, partition=1)
        group.settle(3)
    assert group.model().class_weights() == {"other": 10}


@pytest.mark.parametrize("default", [None, "other"])
@pytest.mark.parametrize(
    ("window", "start", "stamped", "delivered"),
    [("10m", NOW, MINUTE, 69 * MINUTE), ("7d", NOW - 30 * DAY, DAY, 7 * DAY)],
    ids=["an outage", "history"],
)
def test_labels_that_are_delivered_late(group_of, default, window, start, stamped, delivered):
    group, truth = started(group_of, window, 2, default), examples(100)
    events, labels = split(truth)
    group.send(events, at=start)
    for _ in range(12):
        group.send([PROBE])
        group.settle(delivered / 12)
    group.send(labels, at=start + stamped, partition=1)
    group.settle(30)
    assert (group.model().class_weights(), group.dead_letters()) == (weights_of(truth), [])


@pytest.mark.parametrize("default", [None, "other"])
@pytest.mark.parametrize("start", [NOW, NOW - DAY], ids=["live", "history"])
def test_an_id_goes_a_window_and_an_hour_after_its_event_was_read(group_of, default, start):
    group = started(group_of, "2h", default=default, state={"snapshot_every": "1s"})
    events, labels = split(examples(10))
    group.send(events, at=start)
    group.settle(HOUR)
    group.send(labels[:5], at=start + HOUR)
    group.settle(HOUR + MINUTE)
    group.send([PROBE])
    group.settle(58 * MINUTE)
    assert held_ids(group) == 10
    group.settle(2 * MINUTE)
    group.worker()._backups.wait()  # the topic is trimmed when the next snapshot may begin
    group.settle(4)
    assert (held_ids(group), group.broker.records("test-join")) == (0, [])


def test_history_that_is_still_kept_holds_up_no_older_entry(group_of):
    group = started(group_of, "1h")
    group.send(split(examples(10), "live")[0])
    group.settle(90 * MINUTE)
    group.send(split(examples(20), "history")[0], at=NOW - DAY)
    group.send([PROBE])
    group.settle(31 * MINUTE)
    assert held_ids(group) == 20


@pytest.mark.parametrize("restart", [False, True])
def test_events_from_a_fast_clock_after_a_lull(group_of, restart):
    group, truth = started(group_of, "10m"), examples(100)
    events, labels = split(truth)
    group.send([PROBE])
    group.settle(HOUR)
    if restart:
        group.crash()
        group.start()
    group.send(events, at=group.now + 2 * HOUR)
    group.settle(MINUTE)
    group.send(labels)
    group.settle()
    assert group.model().class_weights() == weights_of(truth)


@pytest.mark.parametrize("pages", [False, True], ids=["at once", "in pages"])
def test_events_dated_far_ahead_amid_history(group_of, pages):
    group, truth = started(group_of, "10m"), examples(100)
    events, labels = split(truth)
    group.settle()
    for page, at in ([PROBE], NOW - DAY), (events, NOW + DAY), (labels, NOW - DAY + MINUTE):
        group.send(page, at=at)
        if pages:
            group.settle(1)
    group.settle()
    assert group.model().class_weights() == weights_of(truth)


def test_labels_that_wait_for_an_event_take_no_place_among_the_classes(group_of):
    group = started(group_of, "1h", model={"max_classes": 2})
    group.send([{"id": f"junk{n}", "label": f"junk{n}"} for n in range(2000)])
    group.send([PROBE | {"id": "real"}, {"id": "real", "label": "real"}])
    group.settle()
    assert (group.model().class_weights(), group.dead_letters()) == ({"real": 1}, [])


def test_run_and_serve_admit_the_same_classes_beside_a_default(group_of):
    sections = {"model": {"max_classes": 2}, "events": {"time": "at"}}
    records = [PROBE | {"id": n, "label": label} for n, label in enumerate(["a", "b", None])]
    records = [each | {"at": NOW - DAY + n} for n, each in enumerate(records)]
    records.append(PROBE | {"at": NOW})
    group = started(group_of, "1h", default="ok", **sections)
    group.send(records, at=[each["at"] for each in records])
    group.settle(30)
    stream = Stream(FEATURES, labels={"window": "1h", "default": "ok"}, **sections)
    stream.feed(records)
    assert group.model().class_weights() == stream.model.class_weights() == {"a": 1, "ok": 1}
    assert [reason for reason, _ in group.dead_letters()] == ["too_many_classes"]


def test_of_an_event_only_its_features_are_stored(group_of):
    group = started(group_of, "1h")
    group.send([PROBE | {"id": 1, "label": "new", "password": "hunter2"}])
    group.settle()
    stored = [zstandard.decompress(r.value[1:]) for r in group.broker.records("test-join")]
    assert b"w30" in b"".join(stored) and b"hunter2" not in b"".join(stored)


@pytest.mark.parametrize("default", [None, "other"])
def test_labels_that_wait_behind_a_backlog_while_the_service_is_down(
    group_of, monkeypatch, default
):
    monkeypatch.setattr(backlog, "_PORTION_BYTES", 10 * backlog._LEAST_COST)
    monkeypatch.setattr(worker, "_WORK_SECONDS", 0)
    group, truth = started(group_of, "10m", default=default), examples(20)
    events, labels = split(truth)
    group.send(events)
    group.settle()
    group.crash()
    group.send([PROBE] * 300, at=NOW + 2 * HOUR)
    group.send(labels, at=NOW + MINUTE)
    group.now += 3 * HOUR
    group.start()
    for _ in range(40):
        group.now += 1
        group.step()
    group.send([PROBE])
    group.settle(10)
    assert (group.model().class_weights(), group.dead_letters()) == (weights_of(truth), [])
    assert held_ids(group) == 0


def test_a_label_that_is_read_before_its_historical_event_is_no_dead_letter(group_of):
    group, truth = started(group_of, "1h"), examples(20)
    events, labels = split(truth)
    for page, at in (labels, NOW - DAY + MINUTE), ([PROBE], None), (events, NOW - DAY):
        group.send(page, at=at)
        group.settle(10 * MINUTE)
    group.now += DAY
    group.send([PROBE])
    group.settle(10)
    assert (group.model().class_weights(), group.dead_letters()) == (weights_of(truth), [])


def test_a_label_that_has_waited_for_a_window_is_a_dead_letter_and_no_more(group_of):
    group, label = started(group_of, "10m"), b'{"id": "lost", "label": "a", "by": "me"}'
    headers = [("origin", b"crm"), ("empty", None)]
    group.broker.produce(group.input, [label], keys=[b"k"], headers=[headers])
    group.settle(9 * MINUTE)
    group.crash(lose_disk=True)
    group.start()
    for letters in 0, 1:
        group.send([PROBE])
        group.settle(2 * MINUTE)
        assert len(group.dead_letters()) == letters
    group.send([PROBE | {"id": "lost"}], at=NOW)
    group.settle(2 * HOUR)
    [letter] = group.broker.records(group.config.kafka.dead_letter_topic)
    assert (letter.key, letter.value, group.model().examples) == (b"k", label, 0)
    facts = {"reason": "unmatched_label", "topic": group.input, "partition": "0", "offset": "0"}
    headers += [(f"streamnb.error.{name}", fact.encode()) for name, fact in facts.items()]
    assert set(headers) <= set(letter.headers)


def test_a_label_that_came_first_is_kept_for_as_long_as_its_event(group_of):
    group = started(group_of, "1d", default="ok")
    group.send([{"id": 1, "label": "fraud"}])
    group.settle(20 * HOUR)
    group.send([PROBE | {"id": 1}])
    for _ in range(5):
        group.settle(6 * HOUR)
        group.send([PROBE])
    group.settle(10)
    assert (group.model().class_weights(), group.dead_letters()) == ({"fraud": 1}, [])


def test_a_label_goes_with_its_event_and_is_not_left_for_the_next_use_of_its_id(group_of):
    group = started(group_of, "1d")
    group.send([PROBE | {"id": 1}])
    group.settle(20 * HOUR)
    group.send([{"id": 1, "label": "a"}])
    for event in PROBE, PROBE | {"id": 1}, PROBE:
        group.settle(6 * HOUR)
        group.send([event])
    group.settle(10)
    assert (group.model().class_weights(), group.dead_letters()) == ({"a": 1}, [])


@pytest.mark.parametrize("again", [{}, {"label": "a"}], ids=["plain", "with its label"])
def test_an_event_that_comes_again_is_kept_from_then_on(group_of, again):
    group, event = started(group_of, "2h"), {"id": 1, "body": "hello"}
    group.send([event, {"id": 1, "label": "a"}])
    group.settle(110 * MINUTE)
    group.send([event | again])
    group.settle(80 * MINUTE)
    group.send([PROBE])
    group.settle(MINUTE)
    group.send([{"id": 1, "label": "b"}])
    group.settle(MINUTE)
    assert (group.model().class_weights(), group.dead_letters()) == ({"b": 1}, [])


def test_a_replaced_event_can_be_labelled_after_its_own_time(group_of):
    group = started(group_of, "2h")
    group.send([{"id": 1, "body": "first"}], at=NOW)
    group.settle(110 * MINUTE)
    group.send([{"id": 1, "body": "second"}])
    group.settle(80 * MINUTE)
    group.send([PROBE])
    group.settle(MINUTE)
    group.send([{"id": 1, "label": "a"}], at=NOW + MINUTE)
    group.settle(MINUTE)
    assert (group.model().class_weights(), group.dead_letters()) == ({"a": 1}, [])


def test_labels_wait_for_a_long_index_and_predictions_do_not(group_of, monkeypatch):
    group, truth = started(group_of, "1h"), examples(10)
    events, labels = split(truth)
    for event in events:
        group.drain([event])
    monkeypatch.setattr(store, "_MOST_BLOCKS", 1)
    monkeypatch.setattr(partition, "_LOADING_SECONDS", 0)
    group.take_over()
    group.send([*labels, PROBE])
    for _ in range(3):
        group.step()
    assert (group.model().examples, len(group.predictions())) == (0, len(events) + 1)
    for _ in events:
        group.step()
    group.settle()
    assert (group.model().class_weights(), group.dead_letters()) == (weights_of(truth), [])


def test_an_event_whose_columns_would_not_fit_into_a_record_is_held_without(group_of):
    group = started(group_of, "1h")
    event = PROBE | {"id": 1, "body": "a b c d " * 100_000, "label": "a"}
    group.send([event])
    group.settle()
    assert_taught(Stream(FEATURES, group.model()).predict(PROBE), [event])
    assert group.model().sizes()["body"].values == 4


def test_quality_is_that_of_the_predictions_as_they_were_published(group_of):
    group, truth = started(group_of, "1h"), examples(200)
    events, labels = split(truth)
    misleading = [e | {"label": "fraud" if e["label"] == "other" else "other"} for e in truth]
    group.send([*misleading[:20], truth[0] | {"label": "billing"}, *events])
    group.send(examples(1000, 1))  # by now the model would do far better
    group.settle()
    group.model().quality = Quality()
    group.send(labels)
    group.settle()
    pairs = [(given, e["label"]) for given, e in zip(group.predictions(), truth, strict=True)]
    hits = sum(given["prediction"] == label for given, label in pairs)
    losses = sum(min(-math.log(given["probabilities"][label]), 20) for given, label in pairs)
    report = group.model().quality_report()["overall"]
    assert report["accuracy"] == pytest.approx(hits / len(truth)) and hits < len(truth) / 2
    assert report["log_loss"] == pytest.approx(losses / len(truth), rel=1e-4)


def test_dates_in_the_future_never_stop_a_live_models_clock(group_of):
    group = group_of(FEATURES, events={"time": "at"}, model={"half_life": "1h"})
    for label, at in ("before", NOW), ("wrong", NOW + 400 * DAY), ("after", NOW):
        group.drain([PROBE | {"label": label, "at": at}] * 100)
    assert group.model().class_weights() == pytest.approx(
        dict.fromkeys(group.model().classes.labels, 100)
    )


def test_reused_ids_are_counted_and_logged(group_of, caplog):
    group = started(group_of, "1h")
    group.drain([event | {"id": n % 10} for n, event in enumerate(examples(20))])
    service = group.service()
    service._report()
    assert (
        registry_of(group.config, service._status).get_sample_value("streamnb_reused_ids_total")
        == 10
    )
    assert "10 events had the id of a held event" in caplog.text
