"""The figures, against scikit-learn's on the predictions that the engine publishes."""

import pickle

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

from streamnb.errors import Fatal
from streamnb.evaluation.wording import warnings
from tests.evaluation.support import FEATURES, evaluate, fed, synthetic
from tests.support import Stream

WINDOW = {"window": "1h"}


def unlabelled(event):
    return {key: value for key, value in event.items() if key != "label"}


def label_of(event):
    return {"id": event["id"], "label": event["label"]}


def check(result, truth, predictions):
    classes, guesses = sorted(set(truth)), [p["prediction"] or "" for p in predictions]
    best = [next(iter(p["probabilities"]), "") for p in predictions]
    pairs = list(zip(truth, guesses, strict=True))
    answers = [(label, guess) for label, guess in pairs if guess]
    assert result["examples"] == len(truth)
    assert result["accuracy"] == approx(metrics.accuracy_score(truth, best))
    assert result["coverage"] == approx(len(answers) / len(truth))
    assert result["precision"] == approx(np.mean([label == guess for label, guess in answers]))
    macro = metrics.f1_score(truth, guesses, labels=classes, average="macro")
    assert result["macro_f1"] == approx(macro)
    by_class = metrics.precision_recall_fscore_support(truth, guesses, labels=classes)
    for key, values in zip(["precision", "recall", "f1"], by_class, strict=False):
        assert [result["classes"][label][key] for label in classes] == approx(values)
    assert [result["classes"][c]["examples"] for c in classes] == list(map(truth.count, classes))
    matrix = metrics.confusion_matrix(truth, guesses, labels=[*classes, ""])
    cells = {(c["label"], c["prediction"] or ""): c["examples"] for c in result["confusion"]}
    assert [[cells.get((a, b), 0) for b in [*classes, ""]] for a in classes] == matrix[:-1].tolist()
    assert result["learning_curve"][-1]["overall"] == approx(result["accuracy"])

    given = [i for i, p in enumerate(predictions) if len(p["probabilities"]) > 1]
    shares = np.array([[predictions[i]["probabilities"].get(c, 0) for c in classes] for i in given])
    check_probabilities(result, classes, np.array([classes.index(truth[i]) for i in given]), shares)


def check_probabilities(result, classes, truth, shares):
    floored = np.maximum(shares, np.exp(-20))
    loss = metrics.log_loss(truth, floored / floored.sum(axis=1, keepdims=True))
    assert result["log_loss"] == approx(loss, abs=1e-5)
    for k, label in enumerate(classes):
        expected = metrics.average_precision_score(truth == k, shares[:, k])
        assert result["classes"][label]["average_precision"] == approx(expected, abs=0.002)
    confidence, right = shares.max(axis=1), shares.argmax(axis=1) == truth
    bins = np.digitize(confidence, np.linspace(0, 1, 16)[1:-1])
    error = sum(abs((confidence - right)[bins == b].sum()) for b in range(15)) / len(truth)
    assert result["calibration_error"] == approx(error, abs=1e-5)


@pytest.mark.parametrize("output", [{}, {"min_probability": 0.7}])
@pytest.mark.parametrize("size", [7, 4096])
def test_test_then_train(output, size):
    events = synthetic()
    predictions = Stream(FEATURES, output=output | {"predict_labelled": True}).feed(events)
    result, truth = evaluate(events, size=size, output=output), [e["label"] for e in events]
    check(result, truth, predictions)
    assert result["rare_class"]["label"] == "rare"
    assert result["majority_baseline"] == approx(truth.count("common") / 600)
    assert result["previous_label_baseline"] == approx(sum(map(str.__eq__, truth, truth[1:])) / 600)
    assert list(warnings(result)) == []


@pytest.mark.parametrize("size", [30, 4096])
def test_late_labels_are_judged_once_by_the_prediction_made_at_the_time(size):
    events, rows = synthetic(), []
    for start in range(0, 600, 50):
        rows += map(unlabelled, events[start : start + 50])
        rows += map(label_of, events[start : start + 50])
    for event in events[100:140]:
        event["label"] = "rare"
    rows += [*map(label_of, events[100:140]), {"id": 599, "undo": True}]
    settings = {"labels": WINDOW, "events": {"retract": "undo"}}
    predictions = Stream(FEATURES, **settings).feed(rows)
    truth = [event["label"] for event in events]
    check(evaluate(rows, size=size, **settings), truth[:-1], predictions[:-1])


def test_the_end_of_the_input_ends_every_window():
    events = synthetic(100, ["ok", "fraud"])
    reports = [label_of(event) for event in events if event["label"] == "fraud"]
    rows = [*map(unlabelled, events), *reports, {"id": "stray", "label": "fraud"}]
    result = evaluate(rows, labels=WINDOW | {"default": "ok"})
    assert (result["examples"], result["classes"]["fraud"]["examples"]) == (100, len(reports))
    (stray,) = result["dead_letters"]["first"]
    assert (stray["line"], stray["reason"]) == (len(rows), "unmatched_label")


@pytest.mark.parametrize("late", [False, True])
def test_a_snapshot_stays_frozen(late):
    events, stream = synthetic(900), Stream(FEATURES)
    stream.feed(events[:300])
    events = events[300:]
    predictions = stream.feed(map(unlabelled, events))
    rows = [*map(unlabelled, events), *map(label_of, events)] if late else events
    result = evaluate(rows, snapshot=stream.snapshot(), labels=WINDOW if late else {})
    check(result, [event["label"] for event in events], predictions)


def test_what_a_snapshot_lacks_is_named():
    stream = Stream({"x": "number"})
    stream.feed(synthetic(100))
    result = evaluate(synthetic(50, ["common", "new"]), snapshot=stream.snapshot())
    assert (result["examples"], result["classes"]["new"]["recall"]) == (50, 0)
    assert result["snapshot_lacks"] == {"features": ["text"], "classes": ["new"]}
    assert sum("snapshot lacks" in warning for warning in warnings(result)) == 2
    with pytest.raises(Fatal, match="none of the config's features"):
        evaluate([], {"text": "text"}, stream.snapshot())


def test_a_row_of_weight_zero_is_judged_but_not_learned():
    events = [event | {"w": event["id"] % 3} for event in synthetic()]
    settings = {"events": {"weight": "w"}, "output": {"predict_labelled": True}}
    predictions = Stream(FEATURES, **settings).feed(events)
    check(evaluate(events, **settings), [event["label"] for event in events], predictions)


def test_dead_letters_are_counted_by_reason():
    bad = [b"{", *[{"x": "much", "label": "rare"}] * 7, {"x": 1.0}]
    result = evaluate(synthetic(20) + bad)
    assert (result["rows"], result["examples"]) == (29, 20)
    assert result["dead_letters"]["reasons"] == {"wrong_type": 7, "invalid_json": 1}
    assert [letter["line"] for letter in result["dead_letters"]["first"]] == [21, 22, 23, 24, 25]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([], "no rows"), ([b"{"], "line 1: invalid_json"), ([{"x": 1}], "in the field 'label'")],
)
def test_no_examples_is_an_error_with_the_cause(rows, message):
    with pytest.raises(Fatal, match=message):
        evaluate(rows)


def test_shuffling_tests_every_example_once_in_one_mixed_order():
    events = sorted(synthetic(), key=lambda event: event["label"])
    result, mixed = evaluate(events, shuffle=True), evaluate(synthetic())
    assert result == evaluate(events, shuffle=True, size=7)
    assert (result["examples"], result["shuffled"], list(warnings(result))) == (600, True, [])
    assert result["majority_baseline"] == mixed["majority_baseline"]
    for key in "accuracy", "previous_label_baseline":
        assert result[key] == approx(mixed[key], abs=0.05)


def test_shuffling_takes_each_id_under_its_final_label():
    events = synthetic(100)
    corrections = [{"id": id, "label": "new"} for id in range(20)]
    rows = [*map(unlabelled, events), *map(label_of, events), *corrections]
    result = evaluate(rows, shuffle=True, labels=WINDOW)
    assert (result["examples"], result["classes"]["new"]["examples"]) == (100, 20)


def test_what_is_kept_does_not_grow_with_the_input():
    def kept(copies):
        events = [event | {"id": k} for k, event in enumerate(synthetic() * copies)]
        findings = fed(events)._findings["label"]
        assert len(findings._mistakes._kept) <= 400
        return len(pickle.dumps(findings._scorecard))

    assert kept(40) < kept(20) + 100
