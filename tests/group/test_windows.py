"""A label whose time lies within its event's window is joined, whatever else is on the topics."""

from collections import Counter

import pytest
import zstandard

from tests.group.harness import NOW
from tests.service.common import FEATURES, PROBE, examples, split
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
