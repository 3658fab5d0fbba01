import importlib
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import evaluate, feature_extraction, metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from streamnb import Classifier, river
from streamnb.demo.tickets import Tickets
from streamnb.sklearn import StreamNB

FEATURES = {"body": "text", "amount": "number", "channel": "category", "new_device": "binary"}
TICKETS = Tickets(0).take(200)
ROWS = [{name: ticket.get(name) for name in FEATURES} for ticket in TICKETS]
LABELS = [ticket["label"] for ticket in TICKETS]
PLAIN = {"refine": False, "calibrate": False}


@pytest.mark.parametrize("features", [None, "counts"])
def test_scikit_learns_own_checks(features):
    reason = "calibration and the refinement take a step for each row, whatever its weight"
    weights = {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(
            StreamNB(features), expected_failed_checks=weights, on_fail=None, on_skip=None
        )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_fit_is_the_classifier_with_a_shuffle(frame):
    model = Classifier(FEATURES)
    model.learn(TICKETS, shuffle=True)
    fitted = StreamNB(FEATURES).fit(frame(ROWS), LABELS)
    expected = [[each.probabilities[c] for c in fitted.classes_] for each in model.predict(ROWS)]
    assert fitted.predict_proba(frame(ROWS)).tolist() == expected


def test_dtypes_choose_the_types_and_cross_validation_works():
    frame = pd.DataFrame(ROWS).astype({"channel": "category", "new_device": "boolean"})
    scores = cross_val_score(StreamNB(), frame, LABELS, cv=3, error_score="raise")
    assert scores.tolist() == cross_val_score(StreamNB(FEATURES), frame, LABELS, cv=3).tolist()
    assert scores.min() > 0.7


def test_counts_in_a_pipeline_equal_multinomial_naive_bayes():
    texts = [row["body"] for row in ROWS]
    ours = make_pipeline(CountVectorizer(), StreamNB("counts", model=PLAIN)).fit(texts, LABELS)
    theirs = make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.1)).fit(texts, LABELS)
    asked = [*texts[:20], ""]
    assert ours.predict_proba(asked) == pytest.approx(theirs.predict_proba(asked))


def test_partial_fit_takes_new_classes_and_gives_every_class_a_column():
    model = StreamNB().partial_fit([[0.0], [20.0]], [10, 10], classes=[10, 99])
    model.partial_fit(np.arange(2, 14).reshape(-1, 1), range(2, -10, -1))
    assert model.classes_.tolist() == [*range(-9, 3), 10, 99]
    shares = model.predict_proba([[3.0]])[0]
    assert (shares[:-1] > 0).all()
    assert (shares[-1], shares.sum()) == (0, pytest.approx(1))


def test_a_row_with_no_values_is_learned_and_gets_the_prior():
    model = StreamNB(model=PLAIN).fit([[1.0], [2.0], [np.nan], [9.0]], [True, True, True, False])
    assert model.predict_proba([[np.nan]])[0] == pytest.approx([0.25, 0.75])
    assert model.predict([[np.nan]]).dtype == bool


@pytest.mark.parametrize(
    ("estimator", "labels", "words"),
    [
        (StreamNB(), ["a", "A"], "would be one class"),
        (StreamNB(), ["a", " "], "Expected a label"),
        (StreamNB({"x1": "number"}), ["a", "b"], "no column 'x1'"),
        (StreamNB({"x0": "text"}), ["a", "b"], r"events\[0\]: x0: expected text"),
        (StreamNB(model={"aliases": {"a": "b"}}), ["a", "b"], "would rename"),
    ],
)
def test_what_cannot_be_fitted(estimator, labels, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit([[1], [2]], labels)


def test_rivers_progressive_score_is_that_of_the_classifier():
    numbers = {label: number for number, label in enumerate(sorted(set(LABELS)))}
    pairs = [(row, numbers[label]) for row, label in zip(ROWS, LABELS, strict=True)]
    wrapped = river.StreamNB(FEATURES)
    score = evaluate.progressive_val_score(pairs, wrapped, metrics.Accuracy())
    model, right = Classifier(FEATURES), 0
    for row, number in pairs:
        right += model.predict(row).prediction == str(number)
        model.learn([row | {"label": number}])
    assert score.get() == pytest.approx(right / (len(pairs) - 1))  # the first has no answer
    expected = {int(name): share for name, share in model.predict(ROWS[0]).probabilities.items()}
    assert pickle.loads(pickle.dumps(wrapped)).predict_proba_one(ROWS[0]) == expected
    assert wrapped.clone().predict_proba_one(ROWS[0]) == {}


def test_a_river_pipeline_with_a_bag_of_words():
    model = feature_extraction.BagOfWords(ngram_range=(1, 2)) | river.StreamNB("counts")
    for text, spam in ("win cash now", True), ("see you at lunch", False), ("", False):
        model.learn_one(text, spam)
    assert model.predict_one("win cash") is True
    assert model.predict_one("") is False


@pytest.mark.parametrize(("extra", "module"), [("sklearn", "scipy.sparse"), ("river", "river")])
def test_the_missing_extra_is_named(monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"streamnb.{extra}")
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        importlib.import_module(f"streamnb.{extra}")


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_duration_is_seconds(unit):
    seconds, labels = np.array([60, 90, 7000, 9000]), ["a", "a", "b", "b"]
    waits = seconds.astype("timedelta64[s]").astype(f"timedelta64[{unit}]")
    expected = StreamNB().fit(pd.DataFrame({"wait": seconds}), labels).classifier_
    fitted = StreamNB().fit(pd.DataFrame({"wait": waits}), labels).classifier_
    for wait in waits[0], pd.Timedelta(minutes=1):
        assert fitted.predict({"wait": wait}) == expected.predict({"wait": 60})
