"""Half-lives, in examples and in event time."""

import math
import random

import pytest

from tests.model.reference import Reference
from tests.model.streams import NOON
from tests.support import Stream, config_of

DAY = 86400
FEATURES = {"x": {"type": "number"}, "t": {"type": "text"}, "f": {"type": "binary"}}


def timed(times, half_life="1d"):
    """A stream that has learned one example at each time, the nth as class n."""
    stream = Stream({"t": "text"}, events={"time": "time"}, model={"half_life": half_life})
    stream.feed([{"t": "hi", "time": time, "label": n} for n, time in enumerate(times)])
    return stream


def weights(stream):
    return list(stream.model.class_weights().values())


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([NOON, NOON + DAY, NOON + 2 * DAY], [0.25, 0.5, 1]),
        ([NOON + DAY, NOON], [1, 0.5]),
        ([NOON, NOON + DAY, None], [0.5, 1, 1]),
        ([None, NOON, NOON + DAY], [0.5, 0.5, 1]),
        ([NOON, NOON, "1970-01-01", NOON + DAY], [0.5, 0.5, 0, 1]),
        ([NOON, NOON, "2099-01-01", NOON + DAY], [0.5, 0.5, 0.5, 1]),
        (["2099-01-01", NOON, NOON + DAY], [0.5, 0.5, 1]),
        ([NOON, NOON, NOON + 99 * DAY, NOON + 99 * DAY, NOON + 100 * DAY], [0, 0, 0, 0.5, 1]),
    ],
    ids=[
        "in order",
        "out of order",
        "no time means the newest",
        "no time at first",
        "one event in 1970",
        "one event in 2099",
        "the first event in 2099",
        "a real pause",
    ],
)
def test_weights_in_event_time(times, expected):
    assert weights(timed(times)) == pytest.approx(expected, abs=1e-12)


def test_an_unlabelled_event_moves_no_clock():
    stream = timed([NOON, NOON])
    stream.feed([{"t": "hi", "time": NOON + DAY}] * 3)
    assert weights(stream) == [1, 1]


def test_the_reference_holds_across_changes_of_unit():
    draw, reference = random.Random(0), Reference(FEATURES, half_life=1)
    events = [
        {"x": draw.random(), "t": draw.choice("pqrs"), "f": n % 2, "label": draw.choice("ab")}
        for n in range(260)
    ]
    stream = Stream(FEATURES, model={"half_life": 1}, output={"predict_labelled": True})
    for n, prediction in enumerate(stream.feed(events)):
        if n in (127, 128, 129, 130, 257, 259):
            assert prediction["log_scores"] == pytest.approx(reference.log_scores(events[n]), 1e-9)
        reference.learn(events[n])


@pytest.mark.parametrize("shrinkage", [0, 1])
@pytest.mark.parametrize("first", [0.1, 5], ids=["always constant", "constant after a start"])
def test_scores_stay_finite_over_thousands_of_half_lives(first, shrinkage):
    features = FEATURES | {"x": {"type": "number", "shrinkage": shrinkage}}
    stream = Stream(features, model={"half_life": 1.5}, output={"predict_labelled": True})
    events = [{"x": first, "t": "once", "f": 0, "label": "faded"}]
    events += [{"x": 0.1, "t": "ab"[n % 2], "f": 1, "label": "ab"[n % 2]} for n in range(3000)]
    predictions = stream.feed([*events, {"x": 7, "t": "once a"}])
    assert all(math.isfinite(s) for p in predictions for s in p["log_scores"].values())
    assert all(p["prediction"] == p["label"] for p in predictions[-100:-1])
    assert predictions[-1]["evidence"] == 2


def test_a_changed_half_life_keeps_what_is_left():
    stream = timed([NOON, NOON + DAY])
    stream.change_config(config_of({"t": "text"}, model={"half_life": 1}))
    stream.feed([{"t": "hi", "label": "new"}])
    assert weights(stream) == pytest.approx([0.25, 0.5, 1])


YEAR = 365 * DAY


def after_wrong_dates(count, ahead, half_life, later=2000):
    """The weights of what came before a run of wrong dates, and of what came after it."""
    stream = Stream({"t": "text"}, events={"time": "time"}, model={"half_life": half_life})
    labels = ["before"] * 1000 + ["wrong"] * count + ["after"] * later
    stream.feed(
        {"t": "hi", "time": NOON + n + ahead * (label == "wrong"), "label": label}
        for n, label in enumerate(labels)
    )
    return stream.model.class_weights()


@pytest.mark.parametrize("half_life", ["7d", "90d"])
@pytest.mark.parametrize("count", [1, 2, 5, 31])
@pytest.mark.parametrize("ahead", [YEAR, 70 * YEAR])
def test_a_short_run_of_wrong_dates_costs_nothing(half_life, count, ahead):
    expected = {"before": 1000, "wrong": count, "after": 2000}
    assert after_wrong_dates(count, ahead, half_life) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("count", "ahead"), [(1, 60 * DAY), (32, YEAR), (500, YEAR)])
def test_learning_goes_on_after_wrong_dates_that_were_believed(count, ahead):
    assert after_wrong_dates(count, ahead, "7d")["after"] > 0.99 * (2000 - max(count, 32))


def test_a_real_pause_is_followed():
    weights = after_wrong_dates(200, YEAR, "7d", later=0)
    assert weights["before"] < 1e-9 and weights["wrong"] == pytest.approx(200 - 31, rel=0.01)


def test_history_that_is_sent_to_a_live_model_does_not_set_its_clock_back():
    assert after_wrong_dates(900, -YEAR, "7d") == pytest.approx(
        {"before": 1000, "wrong": 0, "after": 2000}, rel=0.01, abs=1e-9
    )


def retracted_across(before, after):
    """What is left of two examples, when the first is retracted under another half-life."""
    sections = {"events": {"time": "time", "retract": "undo"}, "labels": {"window": "30d"}}
    stream = Stream({"t": "text"}, model={"half_life": before}, **sections)
    stream.feed([{"id": 1, "t": "hi", "time": NOON, "label": "a"}])
    stream.change_config(config_of({"t": "text"}, model={"half_life": after}, **sections))
    later = [{"t": "hi", "time": NOON + 3600 * n, "label": x} for n, x in [(1, "b"), (2, "a")]]
    stream.feed([*later, {"id": 1, "undo": True}])
    return stream.model.class_weights()["a"]


@pytest.mark.parametrize(
    ("before", "after", "left"),
    [
        ("24h", "1d", 1.0),
        (None, "1h", 1.0),
        (None, 1, 1.0),
        ("1h", "2h", 1 + 2**-0.5),
        ("1h", None, 2.0),
    ],
)
def test_a_retraction_after_the_half_life_has_changed_takes_nothing_from_others(
    before, after, left
):
    assert retracted_across(before, after) == pytest.approx(left)
