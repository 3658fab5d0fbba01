"""What helps to choose a threshold, against the predictions that the engine publishes."""

import numpy as np
import pytest
from pytest import approx

from streamnb.display import headlines
from streamnb.errors import Fatal
from streamnb.evaluation.probabilities import PrecisionRecall
from streamnb.evaluation.wording import warnings
from tests.evaluation.support import FEATURES, evaluate, fed, synthetic
from tests.support import Stream


def published(events, **sections):
    return Stream(FEATURES, output={"predict_labelled": True}, **sections).feed(events)


def with_little_fraud():
    events = synthetic(2000, ["ok", "fraud"])
    return [event for event in events if event["label"] == "ok" or event["id"] % 5 == 0]


@pytest.mark.parametrize("output", [{}, {"thresholds": {"rare": 0.6}}])
def test_each_threshold_gives_the_coverage_and_precision_that_it_promises(output):
    events = synthetic(1000)
    rows = evaluate(events, output=output)["at_precision"]
    reached = [row for row in rows if row["threshold"]]
    assert len(reached) >= 2
    for row in reached:
        result = evaluate(events, output=output | {"min_probability": row["threshold"]})
        precision = result["rules"]["probability"]["precision"]
        assert (result["coverage"], precision) == (row["coverage"], row["precision"])
        assert row["precision"] >= row["target"]


def test_no_lower_threshold_reaches_the_precision():
    events = synthetic(1000)
    pairs = list(zip(published(events), events, strict=True))[20:]
    pairs.sort(key=lambda pair: -pair[0]["probability"])
    precisions = np.cumsum([p["prediction"] == e["label"] for p, e in pairs]) / np.arange(1, 981)
    best = (np.flatnonzero(precisions >= 0.8)[-1] + 1) / 1000
    assert evaluate(events)["at_precision"][0]["coverage"] == approx(best, abs=0.03)


def test_a_rare_class_leads_and_its_thresholds_hold():
    events = with_little_fraud()
    result = evaluate(events)
    assert [line.label for line in headlines(result)[:5]] == [*["fraud"] * 4, ""]
    made = [p["probabilities"] for p in published(events)]
    shares = np.array([p["fraud"] if len(p) > 1 else 0 for p in made])
    fraud = np.array(
        [e["label"] == "fraud" and len(p) > 1 for e, p in zip(events, made, strict=True)]
    )
    rare = result["rare_class"]
    assert len(rare["thresholds"]) == 7 and rare["curve"][-1]["recall"] == 1
    for row in rare["thresholds"] + rare["curve"]:
        flagged = shares > row["threshold"]
        assert (row["flagged"], row["precision"]) == (flagged.sum(), approx(fraud[flagged].mean()))
        assert row["recall"] == approx(fraud[flagged].sum() / fraud.sum())
        assert row["promised"] == approx(shares[flagged].mean(), abs=0.002)


def test_the_calibration_of_a_rare_class_is_not_drowned_by_the_plain_cases():
    shares = np.repeat([0.0001, 0.95], [100_000, 100])
    actual = np.repeat([0, 1, 0], [100_000, 46, 54])
    ranking = PrecisionRecall()
    ranking.add(np.log([1 - shares, shares]).T.astype("f4", "C"), actual, np.ones_like(actual))
    details = ranking.details(1)
    assert details["calibration_error"] == approx(0.95 - 0.46, abs=0.001)
    assert details["reliability"][-1]["accuracy"] == 0.46


def test_another_class_can_be_chosen():
    assert headlines(evaluate(synthetic()))[0].name == "Accuracy"
    assert headlines(fed(synthetic()).finish("Middling")[0])[0].label == "middling"
    with pytest.raises(Fatal, match='no example has the class "absent"'):
        fed(synthetic()).finish("absent")


def test_accuracy_below_the_majority_class_is_said():
    (warning,) = warnings(evaluate(with_little_fraud(), output={"thresholds": {"fraud": 0.02}}))
    assert "of always naming the largest class. For a rare class" in warning


@pytest.mark.parametrize("size", [50, 4096])
def test_the_most_confident_mistakes(size):
    events = synthetic(2000)
    wrong = [
        (made["probability"], event)
        for made, event in zip(published(events), events, strict=True)
        if made["prediction"] != event["label"] and len(made["probabilities"]) > 1
    ]
    wrong.sort(key=lambda pair: -pair[0])
    mistakes = evaluate(events, size=size)["confident_mistakes"]
    for mistake, (share, event) in zip(mistakes, wrong[:10], strict=True):
        assert (mistake["id"], mistake["line"]) == (str(event["id"]), event["id"] + 1)
        assert (mistake["label"], mistake["features"]["text"]) == (event["label"], event["text"])
        assert mistake["probability"] == approx(share, abs=1e-5)


def test_a_corrected_label_is_no_longer_a_mistake():
    events, labels = synthetic(), {"window": "1h"}
    first, *others = evaluate(events, labels=labels)["confident_mistakes"]
    assert first["features"]["text"] == events[int(first["id"])]["text"]
    correction = {"id": first["id"], "label": first["prediction"]}
    assert evaluate([*events, correction], labels=labels)["confident_mistakes"][:9] == others
