"""Laws that hold for any stream."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb.state.lesson import Lesson
from streamnb.state.snapshot import Snapshot
from tests.model.reference import Reference
from tests.model.streams import (
    FEATURES,
    FIELDS,
    event,
    label,
    plain,
    published,
    quick,
    streams,
    streams_with_late_labels,
)
from tests.support import Stream

EVERYTHING = {"predict_labelled": True, "top_k": 0}
SMALL = FEATURES | {name: FEATURES[name] | {"max_values": 3} for name in ("body", "tags", "shop")}
SETUPS = {
    "defaults": {},
    "eviction": {"features": SMALL},
    "forgetting": {"features": SMALL, "model": {"half_life": 3}},
    "many epochs": {"model": {"half_life": "2s"}},
    "explanations": {"model": {"half_life": 3}, "output": EVERYTHING | {"explain": 3}},
    "few classes": {"model": {"max_classes": 2}, "output": {"top_k": 1, "min_probability": 0.7}},
}
LATE_SETUPS = {
    "late labels": {"labels": {"window": "30m"}, "output": EVERYTHING | {"explain": 3}},
    "late default": {"labels": {"window": "10m", "default": "d"}},
    "late forgetting": {"labels": {"window": "1h"}, "model": {"half_life": "5m"}},
    "late eviction": {"labels": {"window": "1h"}, "features": SMALL},
    "late few classes": {"labels": {"window": "1h"}, "model": {"max_classes": 2}},
}


def stream_of(setup, model=None):
    sections = {"features": FEATURES, "events": FIELDS, "output": EVERYTHING}
    return Stream(state=model, **sections | (SETUPS | LATE_SETUPS)[setup])


def events_for(setup):
    return streams_with_late_labels if setup in LATE_SETUPS else streams


@pytest.mark.parametrize(
    ("half_life", "reference"), [(None, ()), (2.5, (2.5,)), ("10m", (600, True))], ids=str
)
@quick(25)
@given(events=streams)
def test_the_kernel_equals_the_reference(half_life, reference, events):
    stream = Stream(FEATURES, events=FIELDS, model={"half_life": half_life}, output=EVERYTHING)
    reference = Reference(FEATURES, *reference)
    for example, prediction in zip(events, stream.feed(events), strict=True):
        expected = reference.log_scores(example)
        assert prediction["log_scores"] == pytest.approx(expected, rel=1e-9, abs=1e-9)
        if example["label"]:
            reference.learn(example)


def with_one_label_for_each_id(events):
    labels = [e for e in events if e.get("label") or e.get("retract")]
    firsts = {e.get("id"): e for e in reversed(labels)}
    return [e for e in events if e not in labels or firsts[e.get("id")] is e]


@pytest.mark.parametrize("setup", SETUPS | LATE_SETUPS)
@quick(15)
@given(data=st.data(), size=st.integers(1, 5))
def test_the_size_of_a_batch_changes_nothing(setup, data, size):
    events, whole, split = data.draw(events_for(setup)), stream_of(setup), stream_of(setup)
    if setup == "late few classes":  # a label that a refused one hid holds from the batch's end
        events = with_one_label_for_each_id(events)
    assert published(split, events, size) == published(whole, events, len(events))
    assert plain(split.model.state()) == plain(whole.model.state())


@pytest.mark.parametrize("setup", ["forgetting", "many epochs", "explanations"])
@quick(25)
@given(events=streams)
def test_predicting_changes_nothing(setup, events):
    asked, unasked = stream_of(setup), stream_of(setup)
    asked.feed(events)
    unasked.feed([e for e in events if e["label"]])
    assert plain(asked.model.state()) == plain(unasked.model.state())


@pytest.mark.parametrize("setup", SETUPS)
@quick(25)
@given(events=streams, cut=st.integers(0, 6))
def test_a_snapshot_and_restore_change_nothing(setup, events, cut):
    first = stream_of(setup)
    first.feed(events[:cut])
    stored = b"".join(first.snapshot().encode())
    second = stream_of(setup, Snapshot.decode(stored).model())
    assert published(second, events[cut:], 99) == published(first, events[cut:], 99)
    assert plain(second.model.state()) == plain(first.model.state())


def taught_by_lessons(setup, events, size):
    """A model that has learned from events, and one that has only read its lessons."""
    teacher, follower = stream_of(setup), stream_of(setup)
    for start in range(0, len(events), size):
        lesson = teacher.lesson(events[start : start + size])
        Lesson.decode(lesson.encode()).teach(follower.offline.router, -1)
    return teacher.model, follower.model


@pytest.mark.parametrize("setup", ["eviction", "forgetting", "many epochs", "few classes"])
@quick(25)
@given(events=streams, size=st.integers(1, 9))
def test_lessons_rebuild_the_model_bit_for_bit(setup, events, size):
    teacher, follower = taught_by_lessons(setup, events, size)
    assert plain(follower.state()) == plain(teacher.state())


@pytest.mark.parametrize("length", [255, 256, 70_000])
def test_a_lesson_carries_a_token_of_any_length(length):
    events = [{"shop": "x" * length, "label": "a"}, {"shop": "y", "label": "b"}]
    teacher, follower = taught_by_lessons("defaults", events, 2)
    assert teacher.examples == 2
    assert plain(follower.state()) == plain(teacher.state())


@pytest.mark.parametrize("setup", ["late labels", "late default", "late forgetting"])
@quick(25)
@given(events=streams_with_late_labels, size=st.integers(1, 9), probe=event)
def test_lessons_carry_corrections(setup, events, size, probe):
    teacher, follower = taught_by_lessons(setup, events, size)
    expected, actual = (stream_of(setup, model).scores(probe) for model in (teacher, follower))
    assert actual == pytest.approx(expected, rel=1e-12)
    expected, actual = (m.quality_report() for m in (teacher, follower))
    assert actual["overall"]["classes"] == expected["overall"]["classes"]


EXTREMES = st.sampled_from([0, 5e-324, 1e-300, 1e-160, 1e-15, 1, 1e15, 1e100, -1e100, 1e200])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5) | EXTREMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)
_extreme = st.fixed_dictionaries(
    {"age": EXTREMES, "label": label},
    optional={
        "amount": EXTREMES,
        "tags": st.dictionaries(st.sampled_from("xy"), EXTREMES),
        "shop": label,
        "weight": EXTREMES,
        "time": st.sampled_from([0, 1, -1e14, 1e14, 4e9]),
    },
)
_wild = st.dictionaries(st.sampled_from([*FEATURES, *FIELDS, "id", "label"]), ANY_JSON, max_size=3)


@pytest.mark.parametrize("setup", ["explanations", "many epochs", "late labels"])
@quick(30)
@given(events=st.lists(_extreme | _wild, min_size=8, max_size=20))
def test_output_is_strict_json_with_finite_numbers(setup, events):
    for prediction in stream_of(setup).feed(events):
        weights = [term["weight"] for term in prediction.get("explanation", ())]
        numbers = [*prediction["log_scores"].values(), *weights, prediction.get("prior_weight", 0)]
        assert all(isinstance(x, int | float) and math.isfinite(x) for x in numbers)
        if prediction["probabilities"]:
            assert sum(prediction["probabilities"].values()) == pytest.approx(1)
