"""Late labels find their events, in any order, for as long as the window lasts."""

import random
from itertools import chain, permutations

import pytest

from tests.model.streams import FIELDS, NOON, plain
from tests.support import Stream, config_of

HOUR, YEAR_2099 = 3600, 4_070_908_800


@pytest.fixture(params=[1, 4096], ids=["one by one", "one batch"])
def fed(request):
    def fed(records, default=None, **sections):
        labels = {"window": "1h", "default": default}
        stream = Stream({"body": "text"}, events=FIELDS, labels=labels, **sections)
        stream.predictions = stream.feed(records, request.param)
        return stream

    return fed


def event(id, at=None, body="hello", **more):
    return {"id": id, "body": body, "time": None if at is None else NOON + at, **more}


def label(id, text, at=None, **more):
    return event(id, at, None, label=text, **more)


def retraction(id, at=None):
    return event(id, at, None, retract=True)


def held(stream):
    return stream.model.class_weights()


def faults(stream):
    return sorted((line, fault.reason) for line, fault in stream.dead_letters)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([event(1), label(1, "a")], {"a": 1}),
        ([label(1, "a"), event(1)], {"a": 1}),
        ([event(1), label("1", "a")], {"a": 1}),
        ([event("x"), label("X", "a")], {}),
        ([event(None), label(1, "a")], {}),
        ([event(None, label="a")], {"a": 1}),
        ([event(1), label(1, "a"), label(1, "A")], {"a": 1}),
        ([event(1, label="a"), event(1, label="a")], {"a": 1}),
        ([event(1), label(1, "a"), event(1)], {"a": 1}),
        ([event(1), label(1, "a"), label(1, "b")], {"b": 1}),
        ([event(1, label="a"), label(1, "b")], {"b": 1}),
        ([event(1, label="a"), retraction(1)], {}),
        ([event(1, label="a"), retraction(1), retraction(1), label(1, "a")], {"a": 1}),
        ([event(1, weight=3), label(1, "a")], {"a": 3}),
        ([event(1, weight=3), label(1, "a", weight=2)], {"a": 2}),
        ([event(1, 0), label(1, "a", HOUR)], {"a": 1}),
        ([event(1, 0, label="a"), event(1, 2 * HOUR, label="b")], {"a": 1, "b": 1}),
    ],
    ids=[
        "label after its event",
        "label before its event",
        "ids compare as text",
        "ids keep their case",
        "an event with no id is not held",
        "a labelled event needs no id",
        "the same label again",
        "the same labelled event again",
        "the same event again after its label",
        "a correction",
        "a correction of the label that the event came with",
        "a retraction",
        "a label after a retraction",
        "the event's weight",
        "the label's weight",
        "the last moment of the window",
        "an id used again after the window",
    ],
)
def test_what_the_model_holds(fed, records, expected):
    stream = fed(records)
    assert (held(stream), faults(stream)) == (expected, [])


def test_the_latest_timestamp_wins_in_every_order(fed):
    records = [event(1, 0), label(1, "a", 10), retraction(1, 20), label(1, "b", 30)]
    for order in permutations(records):
        assert held(fed(order)) == {"b": 1}, order


@pytest.mark.parametrize(
    "records",
    [
        [event(1, body="wrong"), event(1, body="right"), label(1, "a")],
        [event(1, body="right"), event(1, body="wrong", label="a")],
    ],
    ids=["a repeated id replaces the pending event", "a label's own features are ignored"],
)
def test_which_features_are_learned(fed, records):
    stream = fed(records)
    assert [stream.predict({"body": word})["evidence"] for word in ("right", "wrong")] == [1, 0]


def test_a_label_takes_effect_at_its_own_line(fed):
    stream = fed([event(1), event(2), label(1, "a"), event(3), retraction(1), event(4)])
    assert [p["prediction"] for p in stream.predictions] == [None, None, "a", None]
    assert [p["source"]["line"] for p in stream.predictions] == [1, 2, 4, 6]


def test_quality_judges_the_prediction_that_was_published(fed):
    first = [event(None, body="red", label="a"), event(None, body="blue", label="b")]
    change = [event(None, body="red", label="b")] * 9
    before = fed([*first, event(1, body="red"), *change])
    after = fed([*first, event(1, body="red"), *change, label(1, "a")])
    assert after.predictions[0]["prediction"] == "a"
    assert after.predict({"body": "red"})["prediction"] == "b"
    recalls = [s.model.quality.report(["a", "b"])["overall"]["classes"] for s in (before, after)]
    assert [classes["a"]["recall"] for classes in recalls] == [0, 0.5]


@pytest.mark.parametrize(
    ("records", "line"),
    [
        ([label(1, "a", 0), event(2, HOUR + 1)], 1),
        ([retraction(1, 0), event(2, HOUR + 1)], 1),
        ([label(1, "a", 0), event(1, HOUR + 1)], 1),
        ([event(1, 0), label(1, "a", HOUR + 1), event(2, 3 * HOUR)], 2),
    ],
    ids=["no event", "a retraction with no event", "the event is too late", "the label is"],
)
def test_a_label_unmatched_when_its_window_ends_is_a_dead_letter(fed, records, line):
    stream = fed(records)
    assert (held(stream), faults(stream)) == ({}, [(line, "unmatched_label")])
    assert 'id: no event with the id "1"' in stream.dead_letters[0][1].message


@pytest.mark.parametrize("stray", [-NOON, YEAR_2099 - NOON], ids=["1970", "2099"])
@pytest.mark.parametrize("at", [20, None], ids=["timed label", "untimed label"])
def test_one_stray_date_ends_no_window(fed, stray, at):
    stream = fed([event(1, 0), event(2, 10), event(3, stray), label(1, "a", at)])
    assert (held(stream), faults(stream)) == ({"a": 1}, [])


@pytest.mark.parametrize("again", [10, 2 * HOUR], ids=["within its window", "after it"])
@pytest.mark.parametrize("step", [1, -1], ids=["before the label", "after the label"])
def test_an_undated_event_gets_its_label_though_its_id_comes_again(fed, again, step):
    rest = [event(1, again), label(1, "a", 9 * HOUR)][::step]
    stream = fed([event(0, 0), event(1), *rest, event(2, 20 * HOUR), event(3, 20 * HOUR)])
    assert (held(stream), faults(stream)) == ({"a": 1}, [])


def test_windows_end_in_a_stream_whose_events_are_months_apart(fed):
    stream = fed([event(month, month * 10**7) for month in range(5)], default="ok")
    assert held(stream)["ok"] >= 3


def test_the_default_and_the_positives_are_learned_when_the_window_ends(fed):
    stream = fed([event(1, 0), event(2, 1), event(3, 2), label(2, "fraud", 3)], default="ok")
    assert held(stream) == {}
    assert stream.predict(event(4, HOUR + 10))["model"]["examples"] == 3
    assert held(stream) == {"ok": 2, "fraud": 1}


def test_a_retracted_event_does_not_get_the_default(fed):
    records = [event(1, 0), label(1, "fraud", 1), retraction(1, 2), event(2, 2 * HOUR)]
    assert held(fed(records, default="ok")) == {}


def test_more_windows_than_a_batch_holds_can_end_at_once():
    stream = Stream({"body": "text"}, events=FIELDS, labels={"window": "1h", "default": "ok"})
    stream.feed([event(id, 0) for id in range(5000)])
    records = [event("next", 1), event("last", 2 * HOUR)]
    assert [p["model"]["examples"] for p in stream.feed(records)] == [0, 5001]


def test_the_default_counts_against_max_classes(fed):
    records = [event(1, 0, label="a"), event(2, 1, label="b"), event(3, 2), event(4, 2 * HOUR)]
    stream = fed(records, default="ok", model={"max_classes": 2})
    assert (held(stream), faults(stream)) == ({"a": 1, "ok": 1}, [(2, "too_many_classes")])


@pytest.mark.parametrize("room", [[], [retraction(0, 15)]], ids=["still full", "room by then"])
def test_a_refused_label_is_a_dead_letter_once_and_never_learned(fed, room):
    records = [event(0, 0, label="a"), event(1, 0), label(1, "b", 20), *room, event(1, 10, "other")]
    stream = fed(records, model={"max_classes": 1})
    assert (held(stream), faults(stream)) == ({} if room else {"a": 1}, [(3, "too_many_classes")])


@pytest.mark.parametrize("default", [None, "a"])
def test_a_refused_label_costs_no_other_label(fed, default):
    first = [event(0, 0, label="a"), event(1, 0, label="b"), event(2, 0), event(3, 0)]
    labels = [label(2, "b", 10), label(2, "c", 20), label(3, "c", 5)]
    for order in permutations(labels):
        stream = fed([*first, *order, event(4, 2 * HOUR)], default, model={"max_classes": 2})
        assert (held(stream), len(faults(stream))) == ({"a": 1, "b": 2}, 2), order


@pytest.mark.parametrize("body", [None, "hello"], ids=["a late label", "the event again"])
def test_a_label_that_is_not_listed_is_a_dead_letter_and_keeps_the_default_away(fed, body):
    first = [event(0, 0, label="a"), event(1, 0), event(2, 0)]
    unlisted = [event(id, 10, body, label="x") for id in (0, 1, "unknown")]
    for order in [*first, *unlisted], [*unlisted, *first]:
        stream = fed([*order, event(3, 2 * HOUR)], "ok", model={"classes": ["a", "ok"]})
        assert held(stream) == {"a": 1, "ok": 1}
        assert [reason for _, reason in faults(stream)] == ["unknown_class"] * 3
    stream.feed([label(1, "a", 10)])
    assert held(stream) == {"a": 2, "ok": 1}


def test_the_default_must_be_an_allowed_class(fed):
    with pytest.raises(ValueError, match=r"labels\.default is 'ok', which model\.classes lacks"):
        fed([], default="ok", model={"classes": ["fraud"]})


def test_an_example_ages_from_its_own_time(fed):
    records = [event(1, 0), event(2, 1800, label="b"), label(1, "a", 1800)]
    assert held(fed(records, model={"half_life": "15m"})) == pytest.approx({"a": 0.25, "b": 1})


def test_an_example_before_the_first_time_is_not_dated_1970(fed):
    records = [event(None, label="a"), event(None, 0, label="b"), event(None, 900, label="c")]
    expected = {"a": 0.5, "b": 0.5, "c": 1}
    assert held(fed(records, model={"half_life": "15m"})) == pytest.approx(expected)


def test_the_same_label_again_leaves_every_bit_alone(fed):
    stream = fed([event(1, 0, label="a"), event(2, 1, label="b")], model={"half_life": 5})
    before = plain(stream.model.state())
    stream.feed([label(1, "a", 2)])
    assert plain(stream.model.state()) == before


def test_a_retraction_makes_room_for_another_class(fed):
    records = [event(1, label="a"), retraction(1), event(2, label="b"), event(3, label="c")]
    stream = fed(records, model={"max_classes": 1})
    assert (held(stream), faults(stream)) == ({"b": 1}, [(4, "too_many_classes")])


@pytest.mark.parametrize("size", [1, 2])
def test_a_class_that_comes_back_counts_against_max_classes(fed, size):
    stream = fed([event(1, label="a"), retraction(1)], model={"max_classes": 1})
    stream.feed([event(2, label="a"), event(3, label="b")], size)
    assert (held(stream), faults(stream)) == ({"a": 1}, [(4, "too_many_classes")])


def test_a_label_that_never_found_its_event_uses_up_no_class(fed):
    stream = fed([label(1, "typo", 0), event(2, 2 * HOUR)], model={"max_classes": 1})
    stream.feed([label(2, "a", 2 * HOUR)])
    assert (held(stream), faults(stream)) == ({"a": 1}, [(1, "unmatched_label")])


def test_a_label_that_is_read_before_its_historical_event_is_no_dead_letter(fed):
    stream = fed([])
    rows = [label(1, "a", 60), event(2, 9 * HOUR), event(3, 9 * HOUR), event(1, 0)]
    assert stream.offline.process(rows, range(4)).dead_letters == []
    stream.feed([event(4, 10 * HOUR)])
    assert (held(stream), faults(stream)) == ({"a": 1}, [])


def test_an_id_on_every_row_keeps_its_latest_records(fed):
    records = [event(1, n, f"text {n}") if n % 2 == 0 else label(1, "a", n) for n in range(200)]
    stream = fed([*records, retraction(1, 200)])
    assert (held(stream), faults(stream), stream.offline.reuses) == ({"a": 99}, [], 99)


def test_of_too_many_labels_that_wait_for_one_id_the_oldest_are_dead_letters(fed):
    stream = fed([*(label(1, f"c{n}", n) for n in range(66)), event(1, 0)])
    assert held(stream) == {"c65": 1}
    assert faults(stream) == [(1, "unmatched_label"), (2, "unmatched_label")]


def test_a_held_event_is_learned_under_the_features_of_today(fed):
    stream, features = fed([event(1, body="two words")]), {"body": {"type": "text", "ngrams": 2}}
    stream.change_config(config_of(features, events=FIELDS, labels={"window": "1h"}))
    stream.feed([event(2, body="two more"), label(1, "a"), label(2, "a")])
    assert stream.model.sizes()["body"].values == 5
    stream.feed([retraction(1), retraction(2)])
    assert stream.model.sizes()["body"].values == 0


@pytest.mark.parametrize("silence", [{}, {"default": "a"}, {"confirm": True}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_batches_change_no_bit(silence, seed):
    draw, records = random.Random(seed), []
    for n in range(150):
        id, text, at = draw.randrange(30), draw.choice("abc"), 200 * n + draw.choice([0, 0, -5000])
        body = f"w{draw.randrange(9)}"
        kinds = [event(id, at, body), label(id, text, at), retraction(id, at)]
        kinds += [event(id, at, body, label=text), event(None, at, body, label=text)]
        records += draw.choices(kinds, [6, 3, 1, 1, 1])
    results = []
    for size in 1, 17, 4096:
        stream = Stream({"body": "text"}, events=FIELDS, labels={"window": "1h"} | silence)
        batches = (records[start : start + size] for start in range(0, len(records), size))
        made = [stream.offline.process(rows, [0] * len(rows)).predictions for rows in batches]
        results.append((list(chain(*made)), plain(stream.model.state())))
    assert results[0] == results[1] == results[2]


def test_only_configured_features_are_held(fed):
    stream = fed([event(1, password="hunter2")])
    stored = "".join(stream.offline.join.store.database.iterdump()).lower()
    assert b"hello".hex() in stored and b"hunter2".hex() not in stored


@pytest.mark.parametrize("size", [1, 4096])
def test_a_record_that_two_label_fields_refuse_is_one_dead_letter(size):
    sections = {"events": FIELDS | {"label": ["team", "priority"]}, "labels": {"window": "1h"}}
    stream = Stream({"body": "text"}, model={"max_classes": 1}, **sections)
    late = [{"id": 2, "team": "b", "priority": "high"}, {"id": 3, "team": "a", "priority": "high"}]
    stream.feed([event(1, team="a", priority="low"), event(2), event(3), *late], size)
    assert faults(stream) == [(4, "too_many_classes"), (5, "too_many_classes")]
    assert stream.models.examples == 3
