"""What the decision makes of vectors: new classes, classes with several themes, honest odds."""

import math

import numpy as np
import pytest
from pytest import approx

from streamnb.model.bayes.tables.neighbours import KEPT
from tests.datasets import clinc150
from tests.support import Stream, config_of, family
from tests.vectors.protocols import (
    BOTH,
    after_learning,
    drawn,
    first_of_each_class,
    withheld_as_unfamiliar,
)
from tests.vectors.support import FEATURES, PLAIN, examples

JOINED = {"labels": {"window": "1h"}, "events": {"retract": "retract"}}


def worded(events):
    """Each class has a word of its own, and all share many others."""
    return [e | {"t": f"{e['label']} w{i % 7} w{i % 11}"} for i, e in enumerate(events)]


def asked(stream, events):
    return stream.feed([{name: event[name] for name in ("v", "t")} for event in events])


@pytest.fixture(scope="module")
def with_a_newcomer():
    """Nine classes have 100 examples each, and then a tenth gets one."""
    stream = Stream(FEATURES | {"t": "text"}, output={"explain": 20})
    events = worded(examples(1000, classes=10))
    stream.feed([*(event for event in events if event["label"] != "c9"), events[9]])
    return stream


def test_one_example_starts_a_class_beside_grown_ones(with_a_newcomer):
    tests = [event | {"t": "w1 w2"} for event in examples(500, classes=10, seed=1)]
    answers = [each["prediction"] for each in asked(with_a_newcomer, tests)]
    right = np.equal(answers, [event["label"] for event in tests]).reshape(-1, 10)
    assert right[:, 9].mean() > 0.7
    assert right[:, :9].mean() > 0.9


def test_the_explanation_credits_a_newcomer_to_the_vector(with_a_newcomer):
    [prediction] = asked(with_a_newcomer, [examples(10, classes=10)[9] | {"t": "w1 w2"}])
    best, second, *_ = prediction["probabilities"].values()
    weights = [term["weight"] for term in prediction["explanation"]]
    assert (prediction["prediction"], prediction["explanation"][0]["feature"]) == ("c9", "v")
    assert prediction["prior_weight"] < 0
    assert sum(weights) + prediction["prior_weight"] == approx(math.log(best / second), abs=1e-3)


def test_a_mistyped_label_takes_little_from_its_class():
    stream, events = Stream(FEATURES | {"t": "text"}), worded(examples(600))
    stream.feed([*events, events[0] | {"label": "slip"}])
    answers = [each["prediction"] for each in asked(stream, worded(examples(600, seed=1)))]
    assert answers.count("slip") < 0.1 * 200


def test_a_class_may_have_two_opposite_themes():
    """Each class's mean is nothing, and no line parts the two."""
    events = examples(800, classes=2)
    for event in events[::4] + events[1::4]:
        event["v"] = [-number for number in event["v"]]
    stream = Stream(FEATURES)
    stream.feed(events[:600])
    answers = [each["prediction"] for each in stream.feed([{"v": e["v"]} for e in events[600:]])]
    assert np.equal(answers, [event["label"] for event in events[600:]]).mean() > 0.9


def kept(stream):
    """How many vectors each class keeps."""
    return np.count_nonzero(family(stream.model, "v").state()["24"]["neighbours"]["units"], axis=1)


def test_a_retracted_vector_is_erased():
    stream = Stream(FEATURES, **JOINED)
    stream.feed([event | {"id": i} for i, event in enumerate(examples(6))])
    stream.feed([{"id": i, "retract": True} for i in (0, 3, 4)])
    codes = family(stream.model, "v").state()["24"]["neighbours"]["codes"]
    assert kept(stream)[:3].tolist() == codes.any(axis=2).sum(axis=1)[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("each", "merged"), [(3, 6), (KEPT + 5, KEPT)])
def test_merged_classes_share_their_latest_vectors(each, merged):
    stream = Stream(FEATURES)
    stream.feed(examples(3 * each))
    stream.change_config(config_of(FEATURES, model={"aliases": {"c2": "c1"}}))
    assert kept(stream)[1:3].tolist() == [merged, 0]


def test_plain_naive_bayes_keeps_no_vector():
    stream = Stream(FEATURES)
    stream.feed(examples(6))
    stream.change_config(config_of(FEATURES, model=PLAIN))
    stream.feed(examples(6))
    assert not kept(stream).any()


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(("count", "least"), [(1, 0.63), (5, 0.84)])
def test_a_few_examples_of_each_class_give_honest_probabilities(count, least):
    found = after_learning(BOTH, first_of_each_class(drawn(0), count), clinc150("test")[::6])
    assert found.accuracy > least
    assert found.confidences.mean() == approx(found.accuracy, abs=0.05)


@pytest.mark.usefixtures("files")
def test_queries_that_are_out_of_scope_are_unfamiliar():
    """On a fifth of the classes, as embedding all would take half a minute."""
    classes = sorted({event["label"] for event in clinc150()})[::5]
    taught, tests = ([e for e in clinc150(p) if e["label"] in classes] for p in ("train", "test"))
    foreign = clinc150("out_of_scope")[::5]
    shares = withheld_as_unfamiliar(BOTH, taught[:1200], tests[::3], foreign)
    assert shares[0] <= 0.1
    assert shares[1] >= 0.82  # of only 200
