"""Which class is named, and when none is."""

import random

import pytest

from streamnb.display import headlines
from tests import protocols
from tests.model.streams import NOON
from tests.support import Stream, config_of

TARGET = {"target_precision": 0.95}


def noisy(n):
    draw = random.Random(0)
    labels = draw.choices(["ok", "fraud"], [4, 1], k=n)
    return [{"x": draw.gauss(1.5 * (label == "fraud"), 1), "label": label} for label in labels]


def predictions_with(**output):
    return Stream({"x": "number"}, output={"predict_labelled": True} | output).feed(noisy(6000))


def test_a_target_precision_abstains_until_it_knows_and_then_meets_it():
    predictions = predictions_with(**TARGET)
    assert not any(p["prediction"] for p in predictions[:19])
    given = [p for p in predictions[2000:] if p["prediction"]]
    assert sum(p["prediction"] == p["label"] for p in given) / len(given) == pytest.approx(
        0.95, abs=0.01
    )
    assert 0.5 < len(given) / 4000 < 0.8


def test_a_target_that_cannot_be_met_withholds_everything():
    events = [{"x": 1, "label": "ab"[n % 3 == 0]} for n in range(500)]
    stream = Stream({"x": "category"}, output={"predict_labelled": True} | TARGET)
    assert not any(p["prediction"] for p in stream.feed(events))


@pytest.mark.parametrize("threshold", [0.2, 0.8])
@pytest.mark.parametrize("top_k", [1, 10])
def test_a_class_is_named_exactly_when_it_reaches_its_threshold(threshold, top_k):
    plain = predictions_with()[100:]
    named = predictions_with(thresholds={"FRAUD": threshold}, top_k=top_k)[100:]
    for before, after in zip(plain, named, strict=True):
        expected = "fraud" if before["probabilities"]["fraud"] >= threshold else "ok"
        assert after["prediction"] == expected
        assert after["probability"] == before["probabilities"][expected]


def test_a_class_that_reaches_its_threshold_is_never_withheld():
    predictions = predictions_with(thresholds={"fraud": 0.2}, min_probability=0.99)[100:]
    likely = [p for p in predictions if p["probabilities"]["fraud"] >= 0.2]
    assert likely and all(p["prediction"] == "fraud" for p in likely)


def test_with_thresholds_the_target_holds_for_the_other_answers_and_the_two_are_reported_apart():
    output = {"predict_labelled": True, "thresholds": {"fraud": 0.3}} | TARGET
    stream = Stream({"x": "number"}, output=output)
    predictions = stream.feed(noisy(6000))[1:]
    report = stream.model.quality_report()["overall"]
    for rule, label in ("threshold", "fraud"), ("probability", "ok"):
        right = [p["label"] == label for p in predictions if p["prediction"] == label]
        expected = {"answers": len(right), "precision": sum(right) / len(right)}
        assert report["rules"][rule] == pytest.approx(expected)
    assert report["rules"]["probability"]["precision"] == pytest.approx(0.95, abs=0.01)
    shown = {line.name: line.value for line in headlines(report) if not line.label}
    assert shown["Precision of the rest"] == f"{report['rules']['probability']['precision']:.1%}"
    assert shown["Precision by threshold"] == f"{report['rules']['threshold']['precision']:.1%}"


def test_a_threshold_for_a_class_that_is_not_listed_is_refused():
    with pytest.raises(ValueError, match=r"thresholds has 'frod', which model\.classes"):
        config_of(
            {"x": "number"}, model={"classes": ["fraud"]}, output={"thresholds": {"frod": 0.2}}
        )


@pytest.mark.parametrize("size", [1, 100])
def test_what_nobody_corrects_is_confirmed_unless_it_was_withheld(size):
    sections = {"labels": {"window": "1h", "confirm": True}, "events": {"time": "at"}}
    stream = Stream(
        {"t": "text"}, output={"min_probability": 0.6}, model={"calibrate": False}, **sections
    )
    rows = [{"t": "red", "label": "a"}, {"t": "blue", "label": "b"}]
    rows += [{"id": id, "t": text} for id, text in enumerate(["red", "red", "green"])]
    rows += [{"id": 1, "label": "c"}]
    stream.feed([*(row | {"at": NOON} for row in rows), {"t": "later", "at": NOON + 7200}], size)
    assert stream.model.class_weights() == {"a": 2, "b": 1, "c": 1}


@pytest.mark.parametrize(("delay", "workers"), [(0, 1), (200, 4)])
def test_banking77_is_routed_at_its_target(delay, workers):
    precision, coverage = protocols.routed(delay, workers, output=TARGET)
    assert precision >= 0.945
    assert coverage >= 0.85


def test_on_banking77_corrections_alone_do_about_as_well_as_every_label():
    sections = {"output": TARGET, "labels": {"confirm": True}}
    precision, coverage = protocols.routed(every_label=False, **sections)
    assert precision > 0.945 and coverage > 0.84


def test_wrong_labels_that_are_retracted_no_longer_hold_answers_back():
    late = {"labels": {"window": "1d"}, "events": {"retract": "undo"}}
    stream = Stream({"t": "text"}, output=TARGET, **late)
    stream.feed([{"t": "ab"[k % 2], "label": "ab"[k % 2]} for k in range(1000)])
    stream.feed([{"id": k, "t": "ab"[k % 2]} for k in range(100)])
    stream.feed([{"id": k, "label": "junk"} for k in range(100)])
    assert stream.predict({"t": "a"})["prediction"] is None
    stream.feed([{"id": k, "undo": True} for k in range(100)])
    assert stream.predict({"t": "a"})["prediction"] == "a"


def test_having_no_class_to_name_is_not_withholding_one():
    stream = Stream({"x": "number"})
    stream.feed(noisy(50))
    assert stream.model.quality_report()["overall"]["withheld"] == 0
