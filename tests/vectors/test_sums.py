"""A class's sum of vectors is as exact as a count."""

import math

import pytest
from pytest import approx

from tests.support import Stream, config_of
from tests.vectors.support import FEATURES, PLAIN, examples, expected_scores

TAUGHT = examples(60)
PROBE = {"v": examples(1, seed=1)[0]["v"]}
JOINED = {"labels": {"window": "1h"}, "events": {"retract": "retract", "weight": "w"}}


def assert_holds(stream, taught):
    assert stream.scores(PROBE) == approx(expected_scores(taught, PROBE["v"]), abs=1e-5)


def test_scores_worked_by_hand():
    stream = Stream(FEATURES)
    stream.feed([{"v": v, "label": c} for v, c in [([2, 0], "a"), ([0, 5], "a"), ([-1, 0], "b")]])
    by_hand = {"a": math.log(2 / 3) + 20 * 1.4 / math.sqrt(2), "b": math.log(1 / 3) - 20 * 0.6}
    assert stream.scores({"v": [3, 4]}) == approx(by_hand, abs=1e-5)


@pytest.mark.parametrize("scale", [1e-320, 1e-30, 1e300])
def test_only_the_direction_counts(scale):
    stream = Stream(FEATURES)
    stream.feed([{"v": [scale, 0], "label": "a"}, {"v": [0, scale], "label": "b"}])
    assert stream.scores({"v": [scale, 0]}) == approx({"a": 20 - math.log(2), "b": -math.log(2)})


def test_batching_and_restarts_change_no_bit():
    whole, parts = (Stream(FEATURES, output={"predict_labelled": True}) for _ in range(2))
    predictions = parts.feed(TAUGHT[:20], 1)
    parts.change_config(parts.config)
    assert predictions + parts.feed(TAUGHT[20:], 7) == whole.feed(TAUGHT)


def test_a_heavy_example_is_retracted_without_a_trace():
    stream = Stream(FEATURES, **JOINED)
    heavy = {"id": 1, "v": PROBE["v"], "label": "c0", "w": 1e15}
    stream.feed([*TAUGHT[:30], heavy, *TAUGHT[30:]])
    stream.feed([{"id": 1, "retract": True}])
    assert_holds(stream, TAUGHT)


def test_a_late_label_and_its_correction():
    stream = Stream(FEATURES, **JOINED)
    stream.feed([*TAUGHT, {"id": 1, **PROBE}, {"id": 1, "label": "c1"}])
    stream.feed([{"id": 1, "label": "c2"}])
    assert_holds(stream, [*TAUGHT, PROBE | {"label": "c2"}])


def test_forgetting_over_several_epochs():
    taught = examples(600)
    stream = Stream(FEATURES, model=PLAIN | {"half_life": 2})
    stream.feed(taught)
    assert_holds(stream, [e | {"w": 0.5 ** (age / 2)} for age, e in enumerate(reversed(taught))])


def test_merging_classes_adds_their_sums():
    stream = Stream(FEATURES)
    stream.feed(TAUGHT)
    stream.change_config(config_of(FEATURES, model={"aliases": {"c2": "c1"}}))
    assert_holds(stream, [e | {"label": e["label"].replace("2", "1")} for e in TAUGHT])


def test_a_class_without_vectors_is_neither_helped_nor_ruled_out():
    stream = Stream(FEATURES | {"other": "category"})
    stream.feed([{"v": [1, 0], "label": "a"}, {"v": [0, 1], "label": "b"}])
    stream.feed([{"other": "x", "label": "c"}])
    scores = stream.scores({"v": [3, 4]})
    assert scores["c"] == approx((scores["a"] + scores["b"]) / 2)


def test_vectors_that_cancel_out_point_nowhere():
    stream = Stream(FEATURES)
    stream.feed([{"v": [1, 2], "label": "a"}, {"v": [-1, -2], "label": "a"}])
    assert stream.scores({"v": [1, 2]}) == {"a": 0}


@pytest.mark.parametrize("refine", [False, True])
def test_an_explanation_adds_up(refine):
    model = {"refine": refine, "calibrate": False}
    stream = Stream(FEATURES, model=model, output={"explain": 5})
    stream.feed(examples(600, dimensions=3))
    prediction = stream.predict({"v": [1, 1, 1]})
    [term], (best, second, _) = prediction["explanation"], prediction["probabilities"].values()
    assert (term["feature"], term["value"]) == ("v", "3 numbers")
    assert term["weight"] + prediction["prior_weight"] == approx(math.log(best / second), abs=1e-3)
