"""Explanations add up, and quote the event as people read it."""

import math

import pytest
from hypothesis import given

from tests.model.streams import FEATURES, FIELDS, quick, streams
from tests.support import Stream


@pytest.mark.parametrize("half_life", [None, 2])
@quick(15)
@given(events=streams)
def test_the_terms_and_the_prior_add_up_to_the_lead(half_life, events):
    def predictions(explain):
        output = {"predict_labelled": True, "explain": explain}
        stream = Stream(FEATURES, events=FIELDS, model={"half_life": half_life}, output=output)
        return stream.feed(events)

    for explained, plain in zip(predictions(100), predictions(0), strict=True):
        weights = [term["weight"] for term in explained.pop("explanation")]
        prior, scores = explained.pop("prior_weight", None), [*plain["log_scores"].values()]
        assert explained == plain
        assert weights == sorted(weights, key=abs, reverse=True)
        if plain["model"]["refined"]:
            scores = [*map(math.log, plain["probabilities"].values())]
        if len(scores) > 1:
            assert prior + sum(weights) == pytest.approx(scores[0] - scores[1], 1e-9, 1e-9)
        else:
            assert weights == []


@pytest.mark.parametrize(
    ("feature", "value", "other", "terms"),
    [
        ("text", "Prize! PRIZE, unseen", "lunch", [("x", "prize"), ("x", "unseen")]),
        ("text", "太慢了", "lunch", [("x", "太慢"), ("x", "慢了")]),
        ("text", "a" * 40, "lunch", [("x", "a" * 40)]),
        ("category", " United Kingdom", "France", [("x", "United Kingdom")]),
        ("category", "k" * 500, "France", [("x", "k" * 100 + "…")]),
        ("counts", {"red": 2}, ["blue"], [("x", "red")]),
        ({"type": "number", "transform": "log"}, "1200.5", 3, [("x", 1200.5)]),
        ("binary", "yes", "no", [("x", True)]),
        ("binary", [None, 0], [1, 1], [("x[1]", False)]),
        ("bits", [1, 1, 0], "000", [("x", "110")]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_values_read_as_the_event_has_them(feature, value, other, terms):
    stream = Stream({"x": feature}, output={"explain": 5})
    stream.feed([{"x": value, "label": "a"}, {"x": other, "label": "b"}])
    explanation = stream.predict({"x": value})["explanation"]
    assert [(term["feature"], term["value"]) for term in explanation] == terms


def test_only_the_heaviest_terms_are_listed_also_one_that_speaks_against_the_winner():
    stream = Stream({"t": "text"}, output={"explain": 2})
    stream.feed([{"t": "win win the", "label": "spam"}, {"t": "tea the end", "label": "ham"}])
    assert stream.predict({"t": "the tea win never"})["explanation"] == [
        {"feature": "t", "value": "win", "weight": pytest.approx(math.log(21))},
        {"feature": "t", "value": "tea", "weight": pytest.approx(-math.log(11))},
    ]
