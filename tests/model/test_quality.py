"""Live quality equals scikit-learn's metrics over the predictions that were published."""

import math
import random
from collections import Counter

import pytest
from sklearn.metrics import precision_recall_fscore_support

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
    not_withheld = [p["label"] for p in predictions if p["prediction"] or not p["probabilities"]]
    covered = list(map(not_withheld.count, CLASSES))
    precision, recall, f1, _ = precision_recall_fscore_support(
        actual, given, labels=CLASSES, zero_division=0
    )
    best = [next(iter(p["probabilities"]), "") for p in predictions]
    shares = [p["probabilities"].get(p["label"], 0) for p in predictions if p["probability"]]
    repeats = sum(a == b for a, b in zip(actual, previous, strict=True))
    classes, n = report.pop("classes"), len(actual)
    assert report == pytest.approx(
        {
            "examples": n,
            "accuracy": sum(map(str.__eq__, actual, best)) / n,
            "coverage": len(answers) / n,
            "precision": sum(label == guess for label, guess in answers) / len(answers),
            "macro_f1": f1.mean(),
            "log_loss": sum(-math.log(max(p, math.exp(-20))) for p in shares) / len(shares),
            "majority_baseline": max(Counter(actual).values()) / n,
            "previous_label_baseline": repeats / n,
        }
    )
    for i, label in enumerate(CLASSES):
        support = actual.count(label)
        row = {"examples": support, "coverage": covered[i] / support}
        row |= {"precision": precision[i], "recall": recall[i], "f1": f1[i]}
        row |= {} if label in given else {"precision": None}
        assert classes[label] == pytest.approx(row)


def test_an_empty_model_reports_no_figures():
    report = report_of(Stream({"x": "number"}))["overall"]
    assert (report["examples"], report["accuracy"], report["log_loss"]) == (0, None, None)


def test_a_retraction_takes_back_its_verdict():
    stream = Stream({"x": "number"}, events={"retract": "undo"}, labels={"window": "1h"})
    stream.feed(noisy(50))
    before = report_of(stream)["overall"]
    stream.feed([{"id": "wrong", "x": 97, "label": "c"}])
    stream.feed([{"id": "wrong", "undo": True}])
    after = report_of(stream)["overall"]
    for figure in "examples", "accuracy", "macro_f1", "log_loss", "classes":
        assert after[figure] == before[figure]
