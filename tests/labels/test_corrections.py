"""After corrections and retractions, the model is one that only ever saw the final labels."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.model.streams import FEATURES, FIELDS, event, label, quick
from tests.support import Stream, config_of, family

events = st.lists(event, min_size=4, max_size=8)
verdicts = st.lists(st.tuples(st.integers(0, 7), label | st.none()), min_size=10, max_size=25)


def corrected(features, events, verdicts, **sections):
    """A stream that has had the events, then each (id, label), where None retracts."""
    fields = FIELDS | {"time": None}
    stream = Stream(features, events=fields, labels={"window": "1h"}, **sections)
    stream.feed([e | {"id": id} for id, e in enumerate(events)])
    stream.feed([{"id": id, "label": text, "retract": not text} for id, text in verdicts], 7)
    return stream


def assert_only_final_labels_count(features, events, verdicts, probes):
    final, stream = dict(verdicts), corrected(features, events, verdicts)
    direct = Stream(features, events=FIELDS)
    direct.feed([e | {"label": final.get(id)} for id, e in enumerate(events)])
    for actual, expected in zip(stream.feed(probes), direct.feed(probes), strict=True):
        assert actual["log_scores"] == pytest.approx(expected["log_scores"], rel=1e-9, abs=1e-9)
        assert actual["evidence"] == expected["evidence"]
        assert actual["model"]["examples"] == expected["model"]["examples"]
    return stream


@quick(40)
@given(events, verdicts)
def test_any_history_of_labels(events, verdicts):
    assert_only_final_labels_count(FEATURES, events, verdicts, events)


@pytest.mark.parametrize("outlier", [{"x": 1e12}, {"x": -1e100}, {"x": 3.3, "weight": 1e15}])
@pytest.mark.parametrize("place", [0, 500])
def test_retracting_an_outlier_from_among_small_amounts(outlier, place):
    draw = random.Random(0).random
    events = [{"x": draw(), "body": "pay", "weight": draw()} for _ in range(1000)]
    events[place] |= outlier
    events[1]["body"] = "refund"
    verdicts = [(id, "ab"[id % 2]) for id in range(1000)] + [(place, None)]
    probes = [{"x": 0.5, "body": "pay refund"}]
    assert_only_final_labels_count({"x": "number", "body": "text"}, events, verdicts, probes)


def test_a_feature_is_constant_again_once_its_only_other_value_is_retracted():
    events = [{"x": 0.1}, {"x": 0.1}, {"x": 1e12 + 0.3}, {"x": 0.1}]
    verdicts = [(0, "a"), (1, "b"), (2, "a"), (3, "a"), (2, None)]
    assert_only_final_labels_count({"x": "number"}, events, verdicts, [{"x": 0.2}])


def test_zeros_are_constant_again_once_the_other_values_are_retracted():
    draw = random.Random(0).random
    events = [{"x": 0}] * 2 + [{"x": 10 ** (24 * draw() - 12), "weight": draw()} for _ in range(99)]
    verdicts = [(id, "ab"[id % 2]) for id in range(101)] + [(id, None) for id in range(2, 101)]
    assert_only_final_labels_count({"x": "number"}, events, verdicts, [{"x": 1}])


def test_a_class_and_a_token_with_nothing_left_are_gone():
    events = [{"body": "stay"}, {"body": "go", "weight": 0.1}, {"body": "go", "weight": 0.2}]
    verdicts = [(0, "a"), (1, "b"), (2, "b"), (1, None), (2, None)]
    stream = assert_only_final_labels_count({"body": "text"}, events, verdicts, events)
    prediction = stream.predict({"body": "go"})
    assert (prediction["log_scores"], prediction["evidence"]) == ({"a": 0}, 0)
    assert stream.model.sizes()["body"].values == 1


@pytest.mark.parametrize("half_life", [None, 1, 4])
@quick(15)
@given(events=events, verdicts=verdicts)
def test_nothing_goes_negative_under_forgetting_and_eviction(half_life, events, verdicts):
    features = FEATURES | {"body": {"type": "text", "max_values": 3}}
    stream = corrected(features, events, verdicts, model={"half_life": half_life})
    table = family(stream.model, "body").table
    assert (table.counts >= 0).all() and (table.support >= 0).all()
    assert table.totals.sum(axis=1) == pytest.approx(table.counts.sum(axis=0), abs=1e-9)
    assert all(n >= 0 and m2 >= 0 for n, _, m2 in zip(*stream.model.summary("age"), strict=True))
    assert all(math.isfinite(s) for p in stream.feed(events) for s in p["log_scores"].values())


def test_a_retraction_removes_only_what_forgetting_has_left():
    verdicts = [(id, "ab"[id % 2]) for id in range(200)] + [(190, None), (100, None)]
    stream = corrected({"x": "number"}, [{"x": 1}] * 200, verdicts, model={"half_life": 1})
    expected = {"a": 2 / 3 - 2**-9, "b": 4 / 3}
    assert stream.model.class_weights() == pytest.approx(expected, rel=1e-12)


def reconfigured(stream, features, **sections):
    stream.change_config(config_of(features, events=FIELDS, labels={"window": "1h"}, **sections))


@pytest.mark.parametrize(
    ("loose", "tight", "usual", "odd"),
    [
        ("number", {"type": "number", "max": 100}, [1, 2, 4, 3], 9999),
        ("number", {"type": "number", "min": 0}, [1, 2, 4, 3], -9999),
        ("binary", {"type": "binary", "max_values": 2}, [[0, 1], [1, 1]] * 2, [1, 0, 1]),
    ],
)
@pytest.mark.parametrize("limited", ["when learned", "when retracted", "both times"])
def test_a_retraction_is_exact_whatever_the_limits_on_input(loose, tight, usual, odd, limited):
    examples = [{"x": x, "label": "ab"[n % 2]} for n, x in enumerate(usual)]
    direct, stream = Stream({"x": loose}), corrected({"x": loose}, [{"x": odd}], [])
    direct.feed(examples)
    stream.feed(examples)
    reconfigured(stream, {"x": loose if limited == "when retracted" else tight})
    stream.feed([{"id": 0, "label": "a"}])
    reconfigured(stream, {"x": loose if limited == "when learned" else tight})
    stream.feed([{"id": 0, "label": "b"}][: limited != "when learned"])
    stream.feed([{"id": 0, "retract": True}])
    probe = {"x": usual[0]}
    assert stream.scores(probe) == pytest.approx(direct.scores(probe), rel=1e-9)


@pytest.mark.parametrize("aliased", [True, False], ids=["learned by an alias", "renamed by one"])
def test_only_a_label_moves_an_example_back_once_an_alias_is_gone(aliased):
    features, merged = {"body": "text"}, {"aliases": {"a": "b"}}
    stream = corrected(features, [{"body": "x"}], [(0, "a")], model=merged if aliased else {})
    reconfigured(stream, features, model=merged)
    reconfigured(stream, features)
    stream.feed([{"id": 0, "body": "x"}])
    assert stream.model.class_weights() == {"b": 1}
    stream.feed([{"id": 0, "label": "a"}])
    assert stream.model.class_weights() == {"a": 1}


def test_a_class_that_the_list_has_dropped_is_neither_confirmed_nor_learned_late():
    features = {"body": "text"}
    sections = {"labels": {"window": "1m", "confirm": True}, "events": {"time": "at"}}
    stream = Stream(features, **sections)
    events = [{"label": "a"}, {"id": 1}, {"id": 2, "label": "a"}]
    stream.feed([event | {"body": "x", "at": 1e9} for event in events])
    stream.change_config(config_of(features, model={"classes": ["b", "c"]}, **sections))
    stream.feed([{"body": "x", "at": 1e9 + 600}])
    assert stream.model.class_weights() == {"a": 1}
    assert [(line, fault.reason) for line, fault in stream.dead_letters] == [(3, "unknown_class")]
