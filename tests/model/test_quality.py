"""Live quality equals scikit-learn's metrics over the predictions that were published."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from streamnb.display import headlines
from streamnb.model.figures import report_of as pooled
from streamnb.model.quality import KEPT, Quality
from streamnb.state.format_2.quality import migrate_quality
from tests.support import Stream

CLASSES = ["a", "b", "c"]


def noisy(n):
    draw = random.Random(0)
    labels = draw.choices(CLASSES, [5, 3, 1], k=n)
    return [{"id": i, "x": draw.gauss(ord(c), 1), "label": c} for i, c in enumerate(labels)]


def report_of(stream):
    return stream.model.quality_report()


@pytest.mark.parametrize("min_probability", [None, 0.6])
@pytest.mark.parametrize(("period", "start"), [("overall", 0), ("recent", 1500)])
def test_the_report(period, start, min_probability):
    output = {"predict_labelled": True, "min_probability": min_probability}
    stream = Stream({"x": "number"}, output=output)
    predictions = stream.feed(noisy(2500), 300)
    previous = [None, *(p["label"] for p in predictions)][start:-1]
    predictions, report = predictions[start:], report_of(stream)[period]
    actual, given = [p["label"] for p in predictions], [str(p["prediction"]) for p in predictions]
    answers = [
        (label, guess) for label, guess in zip(actual, given, strict=True) if guess != "None"
    ]
    covered = [sum(label == each for label, _ in answers) for each in CLASSES]
    precision, recall, f1, _ = precision_recall_fscore_support(
        actual, given, labels=CLASSES, zero_division=0
    )
    best = [next(iter(p["probabilities"]), "") for p in predictions]
    shares = [p["probabilities"].get(p["label"], 0) for p in predictions if p["probability"]]
    repeats = sum(a == b for a, b in zip(actual, previous, strict=True))
    classes, n = report.pop("classes"), len(actual)
    expected = {
        "examples": n,
        "accuracy": sum(map(str.__eq__, actual, best)) / n,
        "coverage": len(answers) / n,
        "precision": sum(label == guess for label, guess in answers) / len(answers),
        "macro_f1": f1.mean(),
        "log_loss": sum(-math.log(max(p, math.exp(-20))) for p in shares) / len(shares),
        "majority_baseline": max(Counter(actual).values()) / n,
        "previous_label_baseline": repeats / n,
        "checked": n,
        "withheld": sum(bool(p["probabilities"]) and not p["prediction"] for p in predictions),
    }
    assert {figure: report[figure] for figure in expected} == pytest.approx(expected)
    for i, label in enumerate(CLASSES):
        support = actual.count(label)
        row = {"examples": support, "answers": given.count(label), "coverage": covered[i] / support}
        row |= {"precision": precision[i], "recall": recall[i], "f1": f1[i]}
        row |= {} if label in given else {"precision": None}
        assert classes[label] == pytest.approx(row)


def test_an_empty_model_reports_no_figures():
    report = report_of(Stream({"x": "number"}))["overall"]
    assert (report["examples"], report["accuracy"], report["log_loss"]) == (0, None, None)


@pytest.mark.parametrize("period", ["overall", "recent"])
def test_a_retraction_takes_back_its_verdict(period):
    stream = Stream({"x": "number"}, events={"retract": "undo"}, labels={"window": "1h"})
    stream.feed(noisy(50))
    before = report_of(stream)[period]
    stream.feed([{"id": "wrong", "x": 97, "label": "c"}])
    stream.feed([{"id": "wrong", "undo": True}])
    after = report_of(stream)[period]
    for figure in "examples", "accuracy", "macro_f1", "log_loss", "classes":
        assert after[figure] == before[figure]


def test_the_newest_verdicts_are_kept_in_order_through_a_restart():
    events = [event | {"at": 1.7e9 + event["id"]} for event in noisy(KEPT + 300)]
    stream = Stream({"x": "number"}, events={"time": "at"})
    stream.feed(events[: KEPT + 100], 700)
    stream.change_config(stream.config)
    stream.feed(events[KEPT + 100 :])
    verdicts, labels = stream.model.quality.verdicts(), stream.model.classes.labels
    kept = [(labels[slot], at) for slot, at in zip(verdicts.actual, verdicts.times, strict=True)]
    assert kept == [(event["label"], event["at"]) for event in events[300:]]


def test_late_labels_for_unanswered_events_leave_no_class_covered():
    stream = Stream({"x": "number"}, labels={"window": "1h"})
    stream.feed([{"id": event["id"], "x": event["x"]} for event in noisy(50)])
    stream.feed([{"id": event["id"], "label": event["label"]} for event in noisy(50)])
    report = report_of(stream)["recent"]
    assert [row["coverage"] for row in report["classes"].values()] == [0, 0, 0]
    assert (report["coverage"], report["withheld"]) == (0, 0)


def test_a_rare_class_leads_also_when_the_recent_labels_lack_it():
    stream = Stream({"x": "category"})
    frauds = [{"x": "odd" if n % 2 else "usual", "label": "fraud"} for n in range(20)]
    usual = [{"x": "usual", "label": "ok"}] * 50
    stream.feed([event for fraud in frauds for event in (*usual, fraud)] + usual * 20)
    overall, recent = report_of(stream).values()
    fraud = overall["classes"]["fraud"]
    assert [line[:3] for line in headlines(overall)[:2]] == [
        ("Precision", "100.0%", f"for fraud, of {fraud['answers']} answers that named it"),
        ("Recall", f"{fraud['answers'] / 20:.1%}", "for fraud, of its 20 examples"),
    ]
    assert headlines(recent)[1][:3] == ("Recall", "-", "for fraud, of its 0 examples")


def test_the_figures_of_several_models_add_up():
    streams = Stream({"x": "number"}), Stream({"x": "number"})
    streams[0].feed(noisy(300))
    streams[1].feed([event | {"label": "c"} for event in noisy(100)])
    own = [report_of(stream)["overall"] for stream in streams]
    both = pooled(s.model.quality.counts(s.model.classes.labels) for s in streams)["overall"]
    assert both["classes"]["c"]["examples"] == own[0]["classes"]["c"]["examples"] + 100
    for figure in "accuracy", "majority_baseline":
        assert both[figure] == pytest.approx(0.75 * own[0][figure] + 0.25 * own[1][figure])


def test_with_confirm_the_figures_are_bounds_beside_the_count_that_people_checked():
    """People correct one mistake in three, and tell of one right answer in ten."""
    sections = {"labels": {"window": "1h", "confirm": True}, "events": {"time": "at"}}
    stream = Stream({"x": "number"}, **sections)
    events = [event | {"at": 1.7e9} for event in noisy(700)]
    stream.feed(events[:100])
    stream.feed([{"x": 0, "at": 1.7e9 + 7200}])
    asked = [event | {"at": 1.7e9 + 7200, "label": None} for event in events[100:]]
    pairs = list(zip(events[100:], stream.feed(asked), strict=True))
    told = [e for e, p in pairs if e["id"] % (10 if p["prediction"] == e["label"] else 3) == 0]
    stream.feed([{"id": e["id"], "label": e["label"], "at": 1.7e9 + 7300} for e in told])
    stream.feed([{"x": 0, "at": 1.7e9 + 20_000}])
    truth = sum(p["prediction"] == e["label"] for e, p in pairs) / len(pairs)
    for report in report_of(stream).values():
        assert report["checked"] == 100 + len(told) < report["examples"]
        shown = {line.name: line.value for line in headlines(report)}
        assert shown["Checked"] == str(report["checked"])
        assert shown["Accuracy"] == f"at most {report['accuracy']:.1%}"
        assert shown["Log loss"].startswith("at least") and report["accuracy"] > truth + 0.1


@pytest.mark.parametrize("confirms", [False, True])
def test_the_figures_of_format_2(confirms):
    """Three labels of one class: one before any class was known, a hit, and a withheld hit."""
    recent = [[0, -1, 0, -1, 0], [0, 0, 1, 100_000, 1], [0, 0, 0, 500_000, 1]]
    old = {"classes": [[3, 2, 1, 1, 2]], "sums": [600_000, 2, 2, 3], "recent": recent}
    state = migrate_quality({name: np.array(rows) for name, rows in old.items()}, confirms)
    for report in Quality(state).report(["a"]).values():
        assert (report["withheld"], report["checked"]) == (1, 3 - confirms)
        assert report["rules"]["probability"] == {"answers": 1, "precision": 1}
        assert report["classes"]["a"]["coverage"] == pytest.approx(1 / 3)
        assert report["log_loss"] == pytest.approx(0.3)
