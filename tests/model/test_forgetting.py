"""Half-lives, in examples and in event time."""

import math
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from streamnb.container import unpack
from streamnb.model.batch import UNSTAMPED
from streamnb.model.forgetting import Clock, HalfLife
from streamnb.state.format_1.snapshots import migrate_snapshot
from streamnb.state.format_2.clock import migrate_clock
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


def test_a_real_pause_is_followed():
    weights = after_wrong_dates(200, YEAR, "7d", later=0)
    assert weights["before"] < 1e-9 and weights["wrong"] == pytest.approx(200 - 31, rel=0.01)


@pytest.mark.parametrize(("count", "days"), [(1, 15), (1, 30), (8, 60), (31, 90), (1, 111)])
def test_a_few_wrong_months_cost_nothing(count, days):
    expected = {"before": 1000, "wrong": count, "after": 2000}
    assert after_wrong_dates(count, days * DAY, "7d") == pytest.approx(expected, rel=0.01)


def dated(label, count, start=0, gap=60):
    return [{"t": "hi", "time": NOON + start + n * gap, "label": label} for n in range(count)]


def learned(records, half_life="7d", **sections):
    model = {"half_life": half_life}
    stream = Stream({"t": "text"}, events={"time": "time"}, model=model, **sections)
    stream.feed(records)
    return stream.model.class_weights()


def exact(examples, days=7):
    now, expected = max(each["time"] for each in examples), Counter()
    for each in examples:
        expected[each["label"]] += 2 ** ((each["time"] - now) / (days * DAY))
    return expected


LIVE, LATER = dated("live", 1000), dated("later", 100, 60_000)
CORRECT_DATES = {
    "newest first": dated("new", 1800, 0, -8640) + dated("old", 1850, -180 * DAY, -8640),
    "newest first, weekly": dated("new", 5, 0, -7 * DAY) + dated("old", 99, -35 * DAY, -7 * DAY),
    "newest first, far apart": dated("new", 50, 0, -70 * DAY),
    "a backfill into a sparse stream": dated("a", 40, 0, 3 * DAY) + dated("b", 99, -YEAR),
    "last year's backfill": LIVE + dated("old", 3000, -YEAR) + LATER,
    "last quarter's backfill": LIVE + dated("old", 3000, -90 * DAY) + LATER,
    "a backfill from before a pause": dated("a", 9, -20 * DAY) + LIVE + dated("b", 3000, -19 * DAY),
    "a sparse stream": dated("a", 100, 0, 40 * DAY) + dated("b", 2, 4000 * DAY, 40 * DAY),
}


@pytest.mark.parametrize("name", CORRECT_DATES)
def test_correct_dates_are_taken_as_they_are(name):
    examples = CORRECT_DATES[name]
    assert learned(examples) == pytest.approx(exact(examples), rel=1e-9)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("days", [60, 365, 1100])
def test_history_in_no_order(days, seed):
    examples = dated("old", 5 * days - 150, 0, DAY / 5) + dated("new", 150, days * DAY, -DAY / 5)
    random.Random(seed).shuffle(examples)
    # The few that leap before the clock has found the end are aged too much.
    assert learned(examples) == pytest.approx(exact(examples), abs=1.5)


@pytest.mark.parametrize(("half_life", "days"), [("1d", 1), ("6h", 0.25)])
def test_fridays_events_that_are_labelled_on_monday(half_life, days):
    thursday, friday = dated("thu", 1440), dated("fri", 600, DAY)
    monday = dated("mon", 60, 4 * DAY)
    events = [{"id": n, "t": "hi", "time": each["time"]} for n, each in enumerate(friday)]
    labels = [{"id": n, "label": "fri", "time": NOON + 4 * DAY + 1200} for n in range(600)]
    records = thursday + events + monday[:20] + labels + monday[20:]
    expected = exact(thursday + friday + monday, days)
    assert learned(records, half_life, labels={"window": "7d"}) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("count", [1, 2, 20])
@pytest.mark.parametrize("ahead", [90 * DAY, YEAR])
def test_learning_goes_on_after_wrong_first_dates(count, ahead):
    assert learned(dated("wrong", count, ahead) + LIVE)["live"] > 900


@pytest.mark.parametrize("count", [1, 5, 31])
@pytest.mark.parametrize("ahead", [60 * DAY, YEAR, 70 * YEAR])
def test_a_sparse_stream_gets_over_a_short_run_of_wrong_dates(count, ahead):
    before, after = dated("before", 50, 0, 2 * DAY), dated("after", 60, 100 * DAY, 2 * DAY)
    weights = learned(before + dated("wrong", count, 100 * DAY + ahead) + after)
    assert weights["after"] == pytest.approx(exact(after)["after"], rel=0.01)


def test_a_shift_that_format_2_had_made_carries_on():
    """Its clock had jumped a year ahead, and had then gone on from before the jump."""
    now = NOON + YEAR
    doubts = np.array([YEAR, 0.0, 0.0, now, now, 40.0, 0.0, 0.0])
    old = {"half_life": [DAY, True], "readings": np.array([0, now, 0, now, 40.0]), "doubts": doubts}
    clock, stamps = (
        Clock(HalfLife(float(DAY), True), 0.0, migrate_clock(old)),
        np.full(1, UNSTAMPED),
    )
    clock.advance(np.ones(1), np.array([NOON + DAY], float), np.arange(1), stamps)
    assert (stamps[0], clock.scale) == (now + DAY, 0.5)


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


@pytest.mark.parametrize(("held", "behind"), [(2, 0), (1000, YEAR)], ids=["stopped", "sound"])
def test_a_clock_of_format_1_yields_only_if_it_holds_next_to_nothing(held, behind):
    old = unpack(b"SNBS", (Path(__file__).parents[1] / "state/format-1/snapshot").read_bytes())[1]
    bayes = old["model"]["bayes"]
    bayes["half_life"] = "7d"
    bayes["clock"] = np.array([0.0, NOON + YEAR, 0.0, NOON + YEAR, np.nan, 5000.0])
    bayes["classes"]["weights"] = bayes["classes"]["weights"] * held / 20
    clock = Clock(
        HalfLife(7.0 * DAY, True), 0.0, migrate_clock(migrate_snapshot(old)["model"]["clock"])
    )
    times, stamps = NOON + np.arange(3000.0), np.full(3000, UNSTAMPED)
    clock.advance(np.ones(3000), times, np.arange(3000), stamps)
    assert stamps[-1] == pytest.approx(NOON + YEAR - behind, abs=3000)
